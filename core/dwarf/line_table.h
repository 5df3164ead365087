/* One unit's table in .debug_line, of DWARF 2 to 5, with NVIDIA's extension for inlined calls. */
#pragma once

#include "dwarf/cursor.h"

struct line_table {
    struct encoding encoding;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    struct cursor operand_counts;
    struct cursor names; /* the folders, then the files */
    struct cursor program;
};

struct line_row {
    struct cursor sequence; /* the start of the rows that it is one of */
    uint64_t number;        /* in its sequence, from 1 */
    uint64_t address;
    uint64_t file;
    uint64_t line;
    /* In a cubin's inlined code: the number of the row that has the call, and where the callee's name is. */
    uint64_t caller;
    uint64_t function;
};

/* Moves past the table, whether or not it can be read. */
bool line_table_read(struct cursor *section, struct line_table *table);

bool line_table_find(const struct line_table *table, uint64_t address, struct line_row *row);

/* Replaces a row of inlined code by that of its call. */
bool line_table_find_caller(const struct line_table *table, struct line_row *row);

/* The name of the inlined function that the row is in, within the image; empty if it has none. */
const char *line_table_function(const struct line_table *table, const struct line_row *row);

/* The path, in the arena, or NULL. One that is relative gets the folder that the compiler ran in. */
const char *line_table_file(const struct line_table *table, uint64_t file, const char *compiler_folder);
