/* Another process's region, alive or dead. Once it is adopted, the shim's own decoders read it as theirs. */
#pragma once

#include "track/region.h"

/* Copies the region at `offset` in the file, without disturbing its process, and makes the copy `region`. Nothing in
 * it is trusted. Returns why it can't, or NULL. */
const char *remains_adopt(int file, int64_t offset);

/* The same for a live process. The first says whether it has a region. */
bool remains_are_in(int pid);
const char *remains_adopt_process(int pid);

/* How its process said that it was ending, as enum ending_kind. This adopts nothing. */
int remains_ending(int file, int64_t offset);

/* Bounds every count, index and text in `region`. */
void remains_mend(void);
