/* A file as lines of UTF-8, whatever gzip, an editor or a shell has done to its encoding and its line ends. */
#pragma once

#include "base/base.h"

#define LONGEST_LOG_LINE (16 * MIB)
#define LINE_TOO_LONG "the line is longer than 16 MiB, so reading stops here"
#define BINARY_DATA "not a cudiag log: this is binary data"

/* `line` ends with a NUL, and may be changed. Returns NULL to go on, or else why not. */
typedef const char *line_visitor(char *line, size_t length, int64_t number, void *context);

/* Returns NULL, or what could not be read at line `*number`. What it reads also goes to `copy`, decompressed, unless
 * that is negative. */
const char *read_lines(int descriptor, int copy, line_visitor *visit, void *context, int64_t *number);
