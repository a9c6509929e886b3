#include "aggregator/util/pager.h"

#include "aggregator/util/memory.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

/* A lone touch opens one part. A loop that has gone through two gets a whole step at once. */
#define PART_BYTES (64 * KIB)

enum {
    PARTS_PER_STEP = PAGER_STEP_BYTES / PART_BYTES,
    FEWEST_PARTS = 8 * PARTS_PER_STEP, /* a loop goes through several files at once */
    MOST_OPENINGS = 1 << 14,           /* each splits a mapping, and Linux allows 65,530 of those */
    POPULATE_WRITE = 23,               /* kernels before 5.14 refuse it, and lose only time */
};

enum rights {
    RIGHTS_NONE,
    RIGHTS_READ,
    RIGHTS_WRITE,
};

struct paged_file {
    char *data;
    size_t bytes;
    int descriptor;
    int advice;
    uint8_t *rights; /* for each part */
    /* The open parts lie in this range, which is empty if there are none. */
    size_t first_open;
    size_t end_open;
    /* The step that was last opened whole, so that its loop goes on at speed after a closing: */
    size_t loop_step;
    enum rights loop_rights;
};

static struct {
    VECTOR(struct paged_file) files;
    uint64_t allowed_parts;
    uint64_t open_parts;
    uint64_t openings;
    struct sigaction former;
} pager = {.allowed_parts = FEWEST_PARTS};

/* Mapping a file anew also frees its page tables, which would keep huge pages out. */
static bool close_all(void)
{
    VECTOR_EACH (file, pager.files) {
        if (file->first_open >= file->end_open)
            continue;
        if (mmap(file->data, file->bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, file->descriptor, 0) ==
            MAP_FAILED)
            return false;
        madvise(file->data, file->bytes, file->advice);
        memset(file->rights + file->first_open, RIGHTS_NONE, file->end_open - file->first_open);
        file->first_open = SIZE_MAX;
        file->end_open = 0;
    }
    pager.open_parts = pager.openings = 0;
    return true;
}

void pager_allow(uint64_t bytes)
{
    pager.allowed_parts = max_u64(FEWEST_PARTS, bytes / PART_BYTES);
    if (pager.open_parts > pager.allowed_parts && !close_all())
        memory_give_up("cannot map the merge's working files: %s", strerror(errno));
}

static size_t count_parts(const struct paged_file *file, size_t first, size_t count,
                          enum rights rights)
{
    size_t found = 0;
    for (size_t part = first; part < first + count && part < file->bytes / PART_BYTES; part++)
        found += file->rights[part] == rights;
    return found;
}

/* Whether the two parts on one side of this one have been given those rights. */
static bool is_in_loop(const struct paged_file *file, size_t part, enum rights rights)
{
    return (part >= 2 && count_parts(file, part - 2, 2, rights) == 2) ||
           count_parts(file, part + 1, 2, rights) == 2;
}

/* A part is opened for reading first, and for writing if the touch then fails again. */
static bool open_part(struct paged_file *file, size_t part)
{
    if (file->rights[part] == RIGHTS_WRITE)
        return false;
    enum rights rights = file->rights[part] + 1;
    bool is_whole = is_in_loop(file, part, RIGHTS_WRITE) || is_in_loop(file, part, rights) ||
                    (part / PARTS_PER_STEP == file->loop_step && rights <= file->loop_rights);
    if (is_whole) {
        bool stays = part / PARTS_PER_STEP == file->loop_step && rights < file->loop_rights;
        file->loop_rights = stays ? file->loop_rights : rights;
        file->loop_step = part / PARTS_PER_STEP;
    }
    size_t count = is_whole ? PARTS_PER_STEP : 1;
    size_t first = part / count * count;
    size_t fresh = count_parts(file, first, count, RIGHTS_NONE);
    if (pager.open_parts + fresh > pager.allowed_parts || pager.openings == MOST_OPENINGS) {
        if (!close_all())
            return false;
        fresh = count;
    }
    pager.open_parts += fresh;
    pager.openings++;
    memset(file->rights + first, (int)rights, count);
    file->first_open = min_u64(file->first_open, first);
    file->end_open = max_u64(file->end_open, first + count);
    char *start = file->data + first * PART_BYTES;
    if (rights == RIGHTS_READ)
        return mprotect(start, count * PART_BYTES, PROT_READ) == 0;
    /* If a huge page stayed mapped for reading, the kernel would repeat the work for all of it at
     * each small page that is written. */
    if (is_whole)
        madvise(start, PAGER_STEP_BYTES, MADV_DONTNEED);
    if (mprotect(start, count * PART_BYTES, PROT_READ | PROT_WRITE) != 0)
        return false;
    if (is_whole)
        madvise(start, PAGER_STEP_BYTES, POPULATE_WRITE);
    return true;
}

/* A fault that is not ours happens again after the return, and goes to the former handler. */
static void take_fault(int number, siginfo_t *fault, void *context)
{
    (void)context;
    int saved_errno = errno;
    bool is_sent = fault->si_code <= 0;
    bool is_opened = false;
    VECTOR_EACH (file, pager.files) {
        size_t offset = (uintptr_t)fault->si_addr - (uintptr_t)file->data;
        if (!is_sent && offset < file->bytes)
            is_opened = open_part(file, offset / PART_BYTES);
    }
    if (!is_opened)
        sigaction(number, &pager.former, NULL);
    if (is_sent)
        raise(number);
    errno = saved_errno;
}

static void catch_faults(void)
{
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = take_fault, .sa_flags = SA_SIGINFO},
              &pager.former);
}

char *pager_map(int descriptor, size_t bytes, bool has_small_pages)
{
    char *data = mmap(NULL, bytes, PROT_NONE, MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED)
        return NULL;
    /* Where the file system has huge pages, one page fault does the work of 512. */
    int advice = has_small_pages ? MADV_RANDOM : MADV_HUGEPAGE;
    madvise(data, bytes, advice);
    if (!pager.files.count)
        catch_faults();
    *VECTOR_ADD(pager.files) = (struct paged_file){.data = data,
                                                   .bytes = bytes,
                                                   .descriptor = descriptor,
                                                   .advice = advice,
                                                   .rights = memory_array(bytes / PART_BYTES, 1),
                                                   .first_open = SIZE_MAX};
    return data;
}

void pager_unmap(char *data)
{
    struct paged_file *file = pager.files.items;
    while (file->data != data)
        file++;
    size_t parts = file->bytes / PART_BYTES;
    pager.open_parts -= parts - count_parts(file, 0, parts, RIGHTS_NONE);
    munmap(data, file->bytes);
    free(file->rights);
    *file = pager.files.items[--pager.files.count];
    if (!pager.files.count)
        sigaction(SIGSEGV, &pager.former, NULL);
}
