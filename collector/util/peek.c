#include "collector/util/peek.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* This compares a word and then moves no waiter. Unlike process_vm_readv, no sandbox forbids it. */
static bool is_readable(uint64_t address)
{
    uint64_t word = address & ~UINT64_C(3);
    return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0L, 0L, word, 0L) >= 0 ||
           errno == EAGAIN;
}

static inline bool enter_page(struct peeker *peeker, uint64_t address)
{
    if (peek_end_of_page(address) != peeker->last_byte && !is_readable(address))
        return false;
    peeker->last_byte = peek_end_of_page(address);
    return true;
}

static bool can_read(struct peeker *peeker, uint64_t address, uint64_t bytes)
{
    for (uint64_t at = address; at - address < bytes; at = peek_end_of_page(at) + 1) {
        if (!enter_page(peeker, at))
            return false;
    }
    return true;
}

__attribute__((no_sanitize("address", "thread", "alignment"))) bool
peek(struct peeker *peeker, uint64_t address, unsigned bytes, uint64_t *number)
{
    if (!can_read(peeker, address, bytes))
        return false;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): addresses come from tables and registers */
    const volatile uint8_t *data = (const void *)address;
    if (bytes == sizeof *number) {
        *number = *(const volatile uint64_t *)data;
        return true;
    }
    *number = 0;
    for (unsigned place = 0; place < bytes; place++)
        *number |= (uint64_t)data[place] << 8 * place;
    return true;
}

bool peek_can_read_headers(const struct dl_phdr_info *module)
{
    struct peeker peeker = {0};
    const ElfW(Phdr) *segments = module->dlpi_phdr;
    if (!can_read(&peeker, (uintptr_t)segments, module->dlpi_phnum * sizeof *segments))
        return false;
    for (const ElfW(Phdr) *segment = segments; segment < segments + module->dlpi_phnum; segment++) {
        if (segment->p_type == PT_NOTE &&
            !can_read(&peeker, module->dlpi_addr + segment->p_vaddr, segment->p_memsz))
            return false;
    }
    return true;
}
