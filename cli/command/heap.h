/* Memory that outlives an arena. Each of these ends the program when there is none. */
#pragma once

#include "base/base.h"

void *heap_resize(void *memory, size_t size);
char *heap_copy(const char *text, size_t length);

/* One copy for all equal texts, kept to the end: thousands of ranks say much the same. */
const char *heap_share(const char *text);

/* Adds a place to an array that has `*count` items and was grown only by this. Returns the array. */
void *heap_extend(void *items, size_t *count, size_t size);

#define HEAP_APPEND(items, count, ...) \
    ((items) = heap_extend(items, &(count), sizeof *(items)), (items)[(count)-1] = (__VA_ARGS__))
