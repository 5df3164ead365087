/* From a frame to its file, function and line. */
#pragma once

#include "python/reader.h"

enum {
    PYTHON_NO_LINE = 0,
    PYTHON_LONGEST_LINE_TABLE = 16 * MIB
};

/* The addresses hold for as long as the code object lives. */
struct python_code {
    uint64_t file; /* of a string, for python_read_string */
    uint64_t name;
    uint64_t line_table; /* of its first byte. To use a copy, point this at it, and read directly */
    uint32_t line_table_size;
    int32_t first_line;
};

/* False if there is no code object at `address`. If its line table is too long, it has no lines. */
bool python_read_code(const struct python_reader *reader, uint64_t address, struct python_code *code);

/* Copies a string as UTF-8 with a terminator, cut between characters to fit `size`, which is at least 1. A byte of a
 * file's name that Python could not decode is that byte again. False if there is no string at `address`. */
bool python_read_string(const struct python_reader *reader, uint64_t address, char *buffer, size_t size);

/* The line that Python gives for a frame at `instruction`, or PYTHON_NO_LINE. */
int python_line(const struct python_reader *reader, const struct python_code *code, int32_t instruction);
