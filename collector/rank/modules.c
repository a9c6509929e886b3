#include "collector/rank/modules.h"

#include "collector/journal/module.h"
#include "collector/rank/session.h"
#include "collector/util/peek.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MODULE_LIMIT = 4096
};

_Atomic uint64_t modules_seen_pages[MODULES_SEEN_PAGES];

/* Changed only inside dl_iterate_phdr, whose lock makes writers take turns. */
static struct known_module {
    uint64_t start;
    uint64_t end;
    uint64_t key;
    bool is_replaced; /* another has been defined at its addresses since */
} modules[MODULE_LIMIT];
static _Atomic size_t module_count;     /* its release publishes the entries */
static _Atomic uint64_t replaced_count; /* orders nothing */

static const void *content_of(const struct dl_phdr_info *info, const ElfW(Phdr) * segment)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
    return (const void *)(info->dlpi_addr + segment->p_vaddr);
}

static void define(const struct dl_phdr_info *info, const struct known_module *known)
{
    static struct module module;
    static char resolved[PATH_MAX];
    memset(&module, 0, sizeof module);
    module.bias = info->dlpi_addr;
    module.start = known->start;
    module.end = known->end;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_NOTE)
            module_find_build_id(&module, segment, content_of(info, segment), segment->p_memsz);
    }
    const char *path = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";
    if (*info->dlpi_name != '/' && realpath(path, resolved))
        path = resolved;
    struct stat status = {0};
    if (!*module.text)
        stat(path, &status);
    module_define(&module, &session.journal, path, &status);
}

/* The notes hold the build id, which tells a library from its rebuilt self. */
static struct known_module identify(const struct dl_phdr_info *info)
{
    struct known_module module = {
        .key = XXH3_64bits_withSeed(info->dlpi_name, strlen(info->dlpi_name), info->dlpi_addr)};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        module_span(segment, info->dlpi_addr, &module.start, &module.end);
        if (segment->p_type == PT_NOTE)
            module.key =
                XXH3_64bits_withSeed(content_of(info, segment), segment->p_memsz, module.key);
    }
    return module;
}

static void mark_replaced(const struct known_module *fresh, size_t count)
{
    for (struct known_module *other = modules; other < modules + count; other++) {
        if (!other->is_replaced && other->start < fresh->end && fresh->start < other->end) {
            other->is_replaced = true;
            atomic_fetch_add(&replaced_count, 1);
        }
    }
}

bool modules_record(const struct dl_phdr_info *info)
{
    static _Atomic bool noted;
    struct known_module module = identify(info);
    size_t count = atomic_load(&module_count);
    size_t place = 0;
    while (place < count && modules[place].key != module.key)
        place++;
    if (module.end == 0 || (place < count && !modules[place].is_replaced))
        return true;
    if (place == MODULE_LIMIT) {
        session_note_once(
            &noted, "it loaded over 4,096 libraries; call sites in the later ones have no names");
        return false;
    }
    define(info, &module);
    mark_replaced(&module, count);
    if (place < count) {
        modules[place].is_replaced = false;
    } else {
        modules[place] = module;
        atomic_store(&module_count, count + 1);
    }
    return true;
}

uint64_t modules_replaced(void)
{
    return atomic_load(&replaced_count);
}

static int record_module(struct dl_phdr_info *info, size_t info_bytes, void *unused)
{
    (void)info_bytes;
    (void)unused;
    if (peek_can_read_headers(info))
        modules_record(info);
    return 0;
}

void modules_record_all(void)
{
    int saved_errno = errno;
    dl_iterate_phdr(record_module, NULL);
    errno = saved_errno;
}

void modules_forget_all(void)
{
    if (!atomic_exchange(&module_count, 0))
        return;
    for (size_t index = 0; index < MODULES_SEEN_PAGES; index++)
        atomic_store_explicit(&modules_seen_pages[index], 0, memory_order_relaxed);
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
