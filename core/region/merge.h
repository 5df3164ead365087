/* Reads every thread's launches, or operations, as one list in the order of launch. The threads may go on writing:
 * what they add from now on is left out, and so is what they overwrite. It needs the arena. */
#pragma once

#include "region/layout.h"

struct merge {
    struct merge_cursor *cursors;
    uint32_t cursor_count;
    size_t entry_size;
    size_t ring_length;
    bool latest_first;
    uint64_t last_order;
    bool lost_entries; /* some were overwritten before they could be read */
    bool ends_ring;    /* the entry just given is the oldest that its thread has kept, and there were older ones */
};

/* The latest first. The entries are `struct launch`. */
struct merge merge_launches(const struct region *region);

/* The earliest first. The entries are `struct pending_call`. */
struct merge merge_operations(const struct region *region);

/* Copies the next entry, whole. False at the end. */
bool merge_next(struct merge *merge, void *entry);
