#include "base/arena.h"

#include <stdatomic.h>
#include <string.h>

enum {
    CHUNK_SIZE = 256 * KIB,
    ALIGNMENT = 16
};

struct chunk {
    struct chunk *older;
    size_t size;
    size_t used;
    _Alignas(ALIGNMENT) char bytes[];
};

static THREAD_LOCAL struct chunk *newest;
static THREAD_LOCAL bool is_exhausted;

/* A trace opens an arena for each call, and should not pay for mmap each time. */
static _Atomic(struct chunk *) spare;

void arena_open(void)
{
    newest = atomic_exchange(&spare, NULL);
}

void arena_close(void)
{
    is_exhausted = false;
    while (newest) {
        struct chunk *chunk = newest;

        newest = chunk->older;
        if (chunk->size == CHUNK_SIZE) {
            *chunk = (struct chunk){.size = CHUNK_SIZE};
            chunk = atomic_exchange(&spare, chunk);
        }
        if (chunk)
            pages_unmap(chunk, sizeof *chunk + chunk->size);
    }
}

static void *take(struct chunk *chunk, size_t size)
{
    chunk->used += size;
    return memset(chunk->bytes + chunk->used - size, 0, size);
}

/* Apart, so that the usual request needs no frame on the stack. */
__attribute__((noinline)) static void *take_from_new_chunk(size_t size)
{
    size_t capacity = size > CHUNK_SIZE ? size : CHUNK_SIZE;
    struct chunk *chunk = pages_map(sizeof *chunk + capacity);

    is_exhausted = !chunk && capacity == CHUNK_SIZE;
    if (!chunk)
        return NULL;
    *chunk = (struct chunk){.older = newest, .size = capacity};
    newest = chunk;
    return take(chunk, size);
}

void *arena_allocate(size_t size)
{
    if (is_exhausted)
        return NULL;
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    return newest && newest->size - newest->used >= size ? take(newest, size) : take_from_new_chunk(size);
}
