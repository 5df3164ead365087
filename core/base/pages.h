/* The shim's memory. It never calls malloc: it runs inside the loader, under other people's allocators, and in programs
 * that are ending with a broken heap. All of this is async-signal-safe. */
#pragma once

#include "base/base.h"

/* Zeroed pages, or those of a file, shared; NULL if there is no room. mlockall(MCL_FUTURE) does not lock them. */
void *pages_map(size_t size);
void *pages_map_file(size_t size, int descriptor, int64_t offset);
const void *pages_map_for_reading(size_t size, int descriptor);
void pages_unmap(void *pages, size_t size);

/* Takes the faults of a range that is about to be written all at once, where the kernel can. */
void pages_populate(void *start, size_t size);
