#include "collector/rocm/descriptor.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

struct descriptor {
    uint8_t before[48];
    uint32_t resources[2];
    uint16_t properties;
    uint8_t after[6];
};

enum {
    PROPERTY_WAVES_OF_32 = 1 << 10
};

static bool copy_out(void *value, size_t bytes, const char *image, uint64_t image_bytes,
                     uint64_t offset)
{
    if (offset > image_bytes || bytes > image_bytes - offset)
        return false;
    memcpy(value, image + offset, bytes);
    return true;
}

static bool find(const char *image, uint64_t image_bytes, uint64_t address,
                 struct descriptor *descriptor)
{
    Elf64_Ehdr header;
    if (!copy_out(&header, sizeof header, image, image_bytes, 0))
        return false;
    for (uint64_t index = 0; index < header.e_phnum; index++) {
        Elf64_Phdr segment;
        if (!copy_out(&segment, sizeof segment, image, image_bytes,
                      header.e_phoff + index * header.e_phentsize))
            return false;
        uint64_t inside = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && inside < segment.p_filesz)
            return copy_out(descriptor, sizeof *descriptor, image, image_bytes,
                            segment.p_offset + inside);
    }
    return false;
}

/* `version` is the target's digits, read as hexadecimal. Returns 0 for one that we do not know. */
static int64_t vector_block(unsigned long version, const struct descriptor *descriptor)
{
    if (version == 0x90a || (version >= 0x940 && version <= 0x950))
        return 8;
    if (version >= 0x700 && version <= 0x90c)
        return 4;
    if (version >= 0x1010 && version <= 0x1201)
        return descriptor->properties & PROPERTY_WAVES_OF_32 ? 8 : 4;
    return 0;
}

void descriptor_read_registers(const void *image, uint64_t image_bytes, uint64_t address,
                               const char *target, struct gpu_kernel *kernel)
{
    kernel->vector_registers = -1;
    kernel->scalar_registers = -1;
    struct descriptor descriptor;
    if (!image || strncmp(target, "gfx", 3) != 0 || !find(image, image_bytes, address, &descriptor))
        return;
    unsigned long version = strtoul(target + 3, NULL, 16);
    int64_t block = vector_block(version, &descriptor);
    if (!block)
        return;
    kernel->vector_registers = ((descriptor.resources[0] & 0x3f) + 1) * block;
    /* From gfx10 on, every wave gets all scalar registers, and the field is unused. */
    if (version < 0x1000)
        kernel->scalar_registers = ((descriptor.resources[0] >> 6 & 0xf) + 1) * INT64_C(8);
}
