/* From an address of code to its source, by the DWARF of a host's ELF file or of a cubin. Nothing in it is trusted. */
#pragma once

#include "base/elf.h"

enum {
    MOST_SOURCE_LINES = 16
};

/* The strings live in the arena, so they outlast the image. */
struct source_line {
    const char *file;     /* with its folder, where the image has one */
    const char *function; /* mangled, if it has such a name; NULL if it is not known */
    uint32_t line;        /* 0 for code that the compiler gave to no line of the file */
};

/* The line of an instruction, then that of each inlined call that led to it. A longer chain loses its middle. */
struct source_lines {
    size_t count;
    struct source_line lines[MOST_SOURCE_LINES];
};

/* The address is the image's own, without the load bias. For a return address, pass the one before it. False if the
 * address has no line, as in an image whose debug sections are compressed or in another file. */
bool dwarf_find_source(const struct elf *elf, uint64_t address, struct source_lines *source);

/* Adds a caller's line at the end. */
void source_lines_add(struct source_lines *source, struct source_line line);
