/* Copies parts of another process's region to the same places in a copy. */
#pragma once

#include "region/layout.h"
#include "region/ring.h"

enum {
    LARGEST_RING = 256 * KIB
};

struct source {
    struct region *copy;
    char (*scratch)[LARGEST_RING]; /* two of them */
    int file;
    int64_t offset;
    bool failed; /* some read did */
};

void fetch_bytes(struct source *source, void *start, size_t size);

#define FETCH(source, member) fetch_bytes(source, (void *)&(member), sizeof(member))

/* Reads no page past the one in which the text ends. */
void fetch_text(struct source *source, char *text, size_t room);

/* For entries that are stamped as in region/ring.h. One that is not whole, or that changes meanwhile, is zeroed. */
void fetch_entries(struct source *source, void *entries, size_t size, size_t count);

/* The slots of a ring that have been written after `count` entries. */
#define FETCH_RING(source, ring, count) fetch_entries(source, ring, sizeof((ring)[0]), ring_used(count, COUNT(ring)))

/* All that readers use of a thread. Its stack of open calls is made to agree with the calls that were whole. */
void fetch_thread(struct source *source, struct thread *thread);
