/* Scratch memory for one report. */
#pragma once

#include "base/pages.h"

/* What this thread allocates after `arena_open` lives until its `arena_close`. The two do not nest. */
void arena_open(void);
void arena_close(void);

/* Zeroed memory, or NULL. Once a small request is refused, so is every other until `arena_close`: a record with a hole
 * in it would break the log's format, and could be given the wrong cause. */
void *arena_allocate(size_t size);
