#include "collector/rank/modules.h"

#include "collector/rank/session.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MODULE_LIMIT = 4096,
    BUILD_ID_LIMIT = 64
};

_Atomic uint64_t modules_seen_pages[MODULES_SEEN_PAGES];

/* Appended to only inside dl_iterate_phdr, whose lock makes writers take turns. */
static struct module {
    uint64_t start;
    uint64_t end;
    uint64_t key;
} modules[MODULE_LIMIT];
static _Atomic size_t module_count; /* its release publishes the entries */

/* Writes the id in hexadecimal, or nothing. */
static void find_build_id(const struct dl_phdr_info *info, const ElfW(Phdr) * segment, char *text)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
    const unsigned char *notes = (const unsigned char *)(info->dlpi_addr + segment->p_vaddr);
    size_t mask = segment->p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t content = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        at = (content + note->n_descsz + mask) & ~mask;
        if (at > segment->p_memsz || note->n_type != NT_GNU_BUILD_ID || note->n_namesz != 4 ||
            note->n_descsz > BUILD_ID_LIMIT || memcmp(note + 1, "GNU", 4) != 0)
            continue;
        for (size_t byte = 0; byte < note->n_descsz; byte++)
            snprintf(text + 2 * byte, 3, "%02x", notes[content + byte]);
    }
}

static void define(const struct dl_phdr_info *info, const struct module *module)
{
    static char text[2 * BUILD_ID_LIMIT + 1 + PATH_MAX];
    memset(text, 0, sizeof text);
    for (size_t index = 0; index < info->dlpi_phnum; index++) {
        if (info->dlpi_phdr[index].p_type == PT_NOTE)
            find_build_id(info, &info->dlpi_phdr[index], text);
    }
    bool has_build_id = *text;
    char *path = text + strlen(text);
    *path++ = ' ';
    const char *name = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";
    if ((*info->dlpi_name == '/') || !realpath(name, path))
        snprintf(path, PATH_MAX, "%s", name);

    /* Size and time stand in for a missing build id. */
    struct stat status = {0};
    if (!has_build_id)
        stat(path, &status);
    struct definition_record definition = {
        .id = journal_new_id(&session.journal),
        .values = {[MODULE_START] = (int64_t)module->start,
                   [MODULE_END] = (int64_t)module->end,
                   [MODULE_BIAS] = (int64_t)info->dlpi_addr,
                   [MODULE_BYTES] = status.st_size,
                   [MODULE_MODIFIED_NS] =
                       status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec},
    };
    journal_define(&session.journal, DEFINE_MODULE, definition, text);
}

static int record_module(struct dl_phdr_info *info, size_t info_bytes, void *unused)
{
    (void)info_bytes;
    (void)unused;
    struct module module = {.start = UINT64_MAX};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        module.start = min_u64(module.start, info->dlpi_addr + segment->p_vaddr);
        module.end = max_u64(module.end, info->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    }
    module.key = XXH3_64bits_withSeed(info->dlpi_name, strlen(info->dlpi_name),
                                      module.start + session.generation);
    size_t count = atomic_load(&module_count);
    for (size_t index = 0; index < count; index++) {
        if (modules[index].key == module.key)
            return 0;
    }
    if (module.end == 0 || count == MODULE_LIMIT)
        return 0;
    define(info, &module);
    modules[count] = module;
    atomic_store(&module_count, count + 1);
    return 0;
}

void modules_record_all(void)
{
    int saved_errno = errno;
    dl_iterate_phdr(record_module, NULL);
    errno = saved_errno;
}

static bool is_covered(uint64_t address)
{
    size_t count = atomic_load(&module_count);
    for (size_t index = 0; index < count; index++) {
        if (address >= modules[index].start && address < modules[index].end)
            return true;
    }
    return false;
}

void modules_cover_slowly(uint64_t address)
{
    uint64_t page = address >> MODULES_PAGE_SHIFT;
    if (!is_covered(address))
        modules_record_all();
    atomic_store_explicit(&modules_seen_pages[page % MODULES_SEEN_PAGES], page,
                          memory_order_relaxed);
}
