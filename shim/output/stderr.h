/* What the library prints. No lock of the log's or the region's may be held here, since stderr can be a full pipe. */
#pragma once

/* Writes to stderr, unless CUDIAG_STDERR is off. */
void stderr_print(const char *text);

/* For what would otherwise be lost without a word. Under CUDIAG_STDERR=off it needs the stderr that the process began
 * with, so that it never lands in a file of the program's. */
void stderr_print_regardless(const char *text);
