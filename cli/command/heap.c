#include "command/heap.h"

#include "command/verb.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static void *present(void *memory)
{
    if (!memory) {
        complain("out of memory");
        exit(EXIT_TROUBLE);
    }
    return memory;
}

void *heap_resize(void *memory, size_t size)
{
    return present(realloc(memory, size ? size : 1));
}

char *heap_copy(const char *text, size_t length)
{
    return present(strndup(text, length));
}

static int compare_texts(const void *one, const void *other)
{
    return strcmp(one, other);
}

const char *heap_share(const char *text)
{
    static void *shared;
    const char **found = tfind(text, &shared, compare_texts);

    if (!found)
        found = present(tsearch(heap_copy(text, strlen(text)), &shared, compare_texts));
    return *found;
}

void *heap_extend(void *items, size_t *count, size_t size)
{
    size_t used = (*count)++;
    bool is_full = (used & (used - 1)) == 0;

    return is_full ? heap_resize(items, (2 * used + (used == 0)) * size) : items;
}
