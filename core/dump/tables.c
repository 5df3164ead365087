#include "dump/tables.h"

enum {
    DEEPEST_NESTING = 8
};

bool dump_read_row(const struct elf *dump, uint32_t type, struct row_place place, void *row, size_t size)
{
    Elf64_Shdr table = elf_section(dump, place.table);

    return table.sh_type == type && elf_row(dump, &table, place.row, row, size);
}

struct row_place dump_parent(const struct elf *dump, uint64_t section)
{
    Elf64_Shdr header = elf_section(dump, section);

    return (struct row_place){header.sh_link, header.sh_info};
}

uint64_t dump_child(const struct elf *dump, uint32_t type, struct row_place parent)
{
    for (uint64_t index = 0; parent.table && index < dump->section_count; index++) {
        Elf64_Shdr section = elf_section(dump, index);

        if (section.sh_type == type && section.sh_link == parent.table && section.sh_info == parent.row)
            return index;
    }
    return 0;
}

struct row_place dump_device(const struct elf *dump, uint64_t section)
{
    struct row_place place = {section, 0};

    for (int i = 0; i < DEEPEST_NESTING && elf_section(dump, place.table).sh_type != DEVICE_TABLE; i++)
        place = dump_parent(dump, place.table);
    return place;
}

bool dump_has_plausible_size(const struct elf *dump)
{
    uint64_t total = 0;

    for (uint64_t index = 0; index < dump->section_count && total <= dump->size; index++)
        total += elf_section(dump, index).sh_size;
    return total <= dump->size;
}
