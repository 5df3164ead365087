/* The input is an ELF image, then the address to look up. */
#include "frame.h"

#include "dwarf/source.h"

#include <string.h>

void fuzz(const uint8_t *bytes, size_t size)
{
    struct elf elf = elf_open(bytes, size);
    struct source_lines source;
    uint64_t address;

    if (size < sizeof address)
        return;
    memcpy(&address, bytes + size - sizeof address, sizeof address);

    bool is_found = dwarf_find_source(&elf, address, &source);
    REQUIRE(is_found == (source.count > 0) && source.count <= MOST_SOURCE_LINES);
    for (size_t i = 0; i < source.count; i++)
        REQUIRE(*source.lines[i].file);
}
