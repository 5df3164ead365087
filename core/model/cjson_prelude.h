/* Our copy of cJSON is compiled with this at its head, so that it takes its memory from the arena from the first call.
 * The system's copy is shared with the program, and keeps its own allocator. */
#pragma once

#include "base/arena.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static inline void leave_to_arena(void *memory)
{
    (void)memory;
}

#define malloc arena_allocate
#define free leave_to_arena
#define realloc NULL /* cJSON then allocates and copies */

/* cJSON compares every value with "null", "false" and "true", once it knows that there are so many bytes. Compilers
 * expand memcmp in line, which saves a tenth of the parsing. */
#define strncmp memcmp

/* cJSON asks for the decimal point at every number. localeconv fills a whole struct, which the program shares. */
#define localeconv() (&(struct lconv){.decimal_point = nl_langinfo(RADIXCHAR)})
