#include "dwarf/source.h"

/* The readers of the tables are yet to come, so no address has a line. */
bool dwarf_find_source(const struct elf *elf, uint64_t address, struct source_lines *source)
{
    (void)elf;
    (void)address;
    source->count = 0;
    return false;
}
