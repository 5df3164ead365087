/* What was skipped in a file, or is missing from it. Each goes to stderr at once, and stays with the file. */
#pragma once

#include "logs/files.h"

/* `line` is 0 for the file as a whole. A reason is given once for a line, and only a few are for a file. */
void warn_of_gap(struct input_file *file, int64_t line, const char *reason);

/* The same, where the gap may have held a failure. */
void warn_of_loss(struct input_file *file, int64_t line, const char *reason);

/* The same, for more than a damaged line. A few more of these are given, and the command will exit with 1. */
void warn_of_failure(struct input_file *file, int64_t line, const char *reason);
