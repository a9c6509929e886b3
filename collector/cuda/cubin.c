#include "collector/cuda/cubin.h"

#include <elf.h>
#include <string.h>

/* In a symbol's st_other: the function is a kernel, and not one that kernels call. */
#define CUDA_ENTRY 0x10

struct image {
    const char *start;
    size_t bytes;
    Elf64_Ehdr header;
};

static bool holds(const struct image *image, uint64_t offset, uint64_t bytes)
{
    return offset <= image->bytes && bytes <= image->bytes - offset;
}

/* The table of sections lies within the image. False if this section does not. */
static bool read_section(const struct image *image, size_t index, Elf64_Shdr *section)
{
    if (index >= image->header.e_shnum)
        return false;
    memcpy(section, image->start + image->header.e_shoff + index * sizeof *section,
           sizeof *section);
    return holds(image, section->sh_offset, section->sh_size);
}

void cubin_visit_kernels(const char *start, size_t bytes,
                         void (*visit)(const char *symbol, void *data), void *data)
{
    struct image image = {.start = start, .bytes = bytes};
    if (!start || bytes < sizeof image.header || memcmp(start, ELFMAG, SELFMAG) != 0)
        return;
    memcpy(&image.header, start, sizeof image.header);
    if (image.header.e_ident[EI_CLASS] != ELFCLASS64 ||
        !holds(&image, image.header.e_shoff, image.header.e_shnum * sizeof(Elf64_Shdr)))
        return;
    for (size_t index = 0; index < image.header.e_shnum; index++) {
        Elf64_Shdr table;
        Elf64_Shdr names;
        if (!read_section(&image, index, &table) || table.sh_type != SHT_SYMTAB ||
            !read_section(&image, table.sh_link, &names))
            continue;
        for (size_t place = 0; place < table.sh_size / sizeof(Elf64_Sym); place++) {
            Elf64_Sym symbol;
            memcpy(&symbol, start + table.sh_offset + place * sizeof symbol, sizeof symbol);
            if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & CUDA_ENTRY) ||
                symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names.sh_size)
                continue;
            const char *name = start + names.sh_offset + symbol.st_name;
            if (memchr(name, '\0', names.sh_size - symbol.st_name))
                visit(name, data);
        }
    }
}
