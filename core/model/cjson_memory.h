/* Our copy of cJSON is compiled with this at its head, so that it takes its memory from the arena from the first call.
 * The system's copy is shared with the program, and keeps its own allocator. */
#pragma once

#include "base/arena.h"

#include <stdlib.h>

static inline void leave_to_arena(void *memory)
{
    (void)memory;
}

#define malloc arena_allocate
#define free leave_to_arena
#define realloc NULL /* cJSON then allocates and copies */
