#include "dump/modules.h"

#include "base/arena.h"

#include <string.h>

#define SHT_CUDA_INFO SHT_LOPROC

enum {
    STO_CUDA_ENTRY = 0x10,
    FIRST_MAJOR_VERSION_DECODED = 7,
    LAST_MAJOR_VERSION_DECODED = 12,
    FORMAT_WITH_CONTENTS = 4,
    PARAMETER_ATTRIBUTE = 0x17,
    /* This takes the other's place in a kernel with more than 4 KiB of parameters. */
    LARGE_PARAMETER_ATTRIBUTE = 0x45,
    PARAMETER_SIZE_BIT = 18,
};

/* What .nv.info is a list of. */
struct attribute {
    uint8_t format;
    uint8_t kind;
    uint16_t size;
};

struct parameter_attribute {
    uint32_t index;
    uint16_t ordinal;
    uint16_t offset;
    uint32_t size_and_flags;
};

/* A function that the driver has not loaded is at address 0. */
static bool is_function_at(const Elf64_Sym *symbol, uint64_t address)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_value &&
           address - symbol->st_value < symbol->st_size;
}

static bool find_symbol(struct device_function *function, uint64_t address)
{
    struct elf_table table = elf_table_of_type(&function->module, SHT_SYMTAB);

    for (uint64_t i = 0; elf_symbol(&function->module, &table, i, &function->symbol, &function->name); i++) {
        /* A function that lies within its kernel is named $KERNEL$FUNCTION. */
        if (is_function_at(&function->symbol, address) && *function->name && *function->name != '$')
            return true;
    }
    return false;
}

bool module_find_function(const struct elf *dump, struct row_place device, uint64_t address,
                          struct device_function *function)
{
    struct device_row gpu;
    bool is_decoded = dump_read_row(dump, DEVICE_TABLE, device, &gpu, sizeof gpu) &&
                      gpu.major_version >= FIRST_MAJOR_VERSION_DECODED &&
                      gpu.major_version <= LAST_MAJOR_VERSION_DECODED;

    for (uint64_t index = 0; index < dump->section_count; index++) {
        Elf64_Shdr image = elf_section(dump, index);

        if (image.sh_type != RELOCATED_CODE || dump_device(dump, index).row != device.row)
            continue;
        function->module = elf_open(elf_contents(dump, &image), image.sh_size);
        if (find_symbol(function, address)) {
            Elf64_Shdr text = elf_section(&function->module, function->symbol.st_shndx);

            function->code =
                (struct code){elf_contents(&function->module, &text), text.sh_addr, is_decoded ? text.sh_size : 0};
            return true;
        }
    }
    *function = (struct device_function){0};
    return false;
}

bool function_contains(const struct device_function *function, uint64_t address)
{
    return is_function_at(&function->symbol, address);
}

bool function_is_kernel(const struct device_function *function)
{
    return function->symbol.st_other & STO_CUDA_ENTRY;
}

bool function_shares_frame(const struct device_function *function, uint64_t one, uint64_t other)
{
    struct elf_table table = elf_table_of_type(&function->module, SHT_SYMTAB);
    Elf64_Sym symbol;
    const char *name;

    for (uint64_t i = 0; elf_symbol(&function->module, &table, i, &symbol, &name); i++) {
        if (is_function_at(&symbol, one) != is_function_at(&symbol, other))
            return false;
    }
    return true;
}

static Elf64_Shdr attributes_of(const struct device_function *kernel)
{
    for (uint64_t index = 0; index < kernel->module.section_count; index++) {
        Elf64_Shdr section = elf_section(&kernel->module, index);

        if (section.sh_type == SHT_CUDA_INFO && section.sh_info == kernel->symbol.st_shndx)
            return section;
    }
    return (Elf64_Shdr){0};
}

/* Moves `*rest` past the next attribute that describes a parameter. */
static bool next_parameter(const char **rest, const char *end, size_t *ordinal, struct kernel_parameter *parameter)
{
    struct attribute attribute;
    struct parameter_attribute contents;

    while ((size_t)(end - *rest) >= sizeof attribute + sizeof contents) {
        memcpy(&attribute, *rest, sizeof attribute);
        *rest += sizeof attribute;
        if (attribute.format != FORMAT_WITH_CONTENTS)
            continue;
        if (attribute.size > end - *rest)
            return false;
        memcpy(&contents, *rest, sizeof contents);
        *rest += attribute.size;
        if (attribute.kind == PARAMETER_ATTRIBUTE || attribute.kind == LARGE_PARAMETER_ATTRIBUTE) {
            *ordinal = contents.ordinal;
            parameter->offset = contents.offset;
            parameter->size = attribute.kind == PARAMETER_ATTRIBUTE ? contents.size_and_flags >> PARAMETER_SIZE_BIT
                                                                    : (uint16_t)contents.size_and_flags;
            return true;
        }
    }
    return false;
}

void function_describe_parameters(const struct device_function *kernel, struct dumped_grid *grid)
{
    Elf64_Shdr attributes = attributes_of(kernel);
    const char *start = elf_contents(&kernel->module, &attributes);
    const char *end = start + attributes.sh_size;
    struct kernel_parameter parameter;
    size_t ordinal;
    size_t count = 0;

    for (const char *rest = start; next_parameter(&rest, end, &ordinal, &parameter);)
        count++;

    struct kernel_parameter *parameters =
        count && count <= grid->parameter_size ? arena_allocate(count * sizeof *parameters) : NULL;
    if (!parameters)
        return;
    for (const char *rest = start; next_parameter(&rest, end, &ordinal, &parameter);) {
        if (ordinal >= count || parameters[ordinal].size || !parameter.size ||
            parameter.offset + parameter.size > grid->parameter_size)
            return;
        parameters[ordinal] = parameter;
    }
    grid->parameters = parameters;
    grid->parameter_count = count;
}
