/* What stands beside a line of a program's output: a launcher's prefix, a time, the marks of a quotation, or a frame.
 */
#pragma once

#include "base/base.h"

/* Where the program's own text starts, with its indentation. */
char *after_prefixes(char *line);

/* Cuts the right side of a frame off, with the padding before it. */
void remove_frame(char *line);
