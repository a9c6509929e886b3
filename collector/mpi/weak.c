#include "collector/mpi/weak.h"

#include "collector/mpi/abi.h"
#include "collector/mpi/symbols.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WEAK_LIMIT = 1024
};

struct weak_reference {
    void **place;
    const char *name;
    bool read_only;
};

struct weak_references {
    size_t count;
    struct weak_reference found[WEAK_LIMIT];
};

struct dynamic {
    const ElfW(Rela) * relocations;
    const ElfW(Sym) * symbols;
    const char *names;
    size_t relocation_count;
    size_t relative_count; /* these come first, and name no symbol */
    word read_only_start;
    word read_only_end;
    bool patches_code;
};

static void read_dynamic_section(const ElfW(Dyn) * entry, word bias, struct dynamic *dynamic)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        /* The loader adds the bias only where the section is writable. */
        void *address = word_pointer(entry->d_un.d_ptr + (entry->d_un.d_ptr < bias ? bias : 0));
        if (entry->d_tag == DT_RELA)
            dynamic->relocations = address;
        else if (entry->d_tag == DT_SYMTAB)
            dynamic->symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            dynamic->names = address;
        else if (entry->d_tag == DT_RELASZ)
            dynamic->relocation_count = entry->d_un.d_val / sizeof(ElfW(Rela));
        else if (entry->d_tag == DT_RELACOUNT)
            dynamic->relative_count = entry->d_un.d_val;
        else if (entry->d_tag == DT_TEXTREL ||
                 (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_TEXTREL))
            dynamic->patches_code = true;
    }
}

static struct dynamic read_dynamic(const struct dl_phdr_info *info)
{
    struct dynamic dynamic = {0};
    word page_mask = ~((word)getpagesize() - 1);
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        word start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            read_dynamic_section(word_pointer(start), info->dlpi_addr, &dynamic);
        if (segment->p_type == PT_GNU_RELRO) {
            dynamic.read_only_start = start & page_mask;
            dynamic.read_only_end = (start + segment->p_memsz) & page_mask;
        }
    }
    return dynamic;
}

/* In the table of addresses, or in a variable that starts as a pointer to the function. */
static bool stores_address(const ElfW(Rela) * relocation, const struct dynamic *dynamic)
{
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    bool may_be_variable = !dynamic->patches_code && relocation->r_addend == 0;
#if defined(__x86_64__)
    return type == R_X86_64_GLOB_DAT || (type == R_X86_64_64 && may_be_variable);
#elif defined(__aarch64__)
    return type == R_AARCH64_GLOB_DAT || (type == R_AARCH64_ABS64 && may_be_variable);
#else
    (void)type;
    (void)may_be_variable;
    return false;
#endif
}

static int collect_weak(struct dl_phdr_info *info, size_t info_bytes, void *data)
{
    (void)info_bytes;
    struct weak_references *references = data;
    struct dynamic dynamic = read_dynamic(info);
    if (!dynamic.relocations || !dynamic.symbols || !dynamic.names)
        return 0;
    for (size_t index = dynamic.relative_count; index < dynamic.relocation_count; index++) {
        const ElfW(Rela) *relocation = &dynamic.relocations[index];
        if (!stores_address(relocation, &dynamic))
            continue;
        const ElfW(Sym) *symbol = &dynamic.symbols[ELF64_R_SYM(relocation->r_info)];
        if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF)
            continue;
        const char *name = dynamic.names + symbol->st_name;
        word place = info->dlpi_addr + relocation->r_offset;
        if ((strncmp(name + (*name == 'P'), "MPI", 3) == 0 || strncmp(name, "mpi", 3) == 0) &&
            references->count < WEAK_LIMIT)
            references->found[references->count++] = (struct weak_reference){
                word_pointer(place), name,
                place >= dynamic.read_only_start && place < dynamic.read_only_end};
    }
    return 0;
}

static void retract(const struct weak_reference *reference)
{
    size_t page_bytes = (size_t)getpagesize();
    void *page = word_pointer((word)reference->place & ~(page_bytes - 1));
    if (reference->read_only && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        return;
    *reference->place = NULL;
    if (reference->read_only)
        mprotect(page, page_bytes, PROT_READ);
}

/* It runs at the start, and again at MPI_Init for the libraries that have come since. */
__attribute__((constructor)) void weak_retract(void)
{
    static struct weak_references references;
    references.count = 0;
    dl_iterate_phdr(collect_weak, &references);
    for (size_t index = 0; index < references.count; index++) {
        const struct weak_reference *reference = &references.found[index];
        if (symbols_is_ours(*reference->place) &&
            !symbols_find_next(reference->name, reference->place))
            retract(reference);
    }
}
