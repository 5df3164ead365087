#include "region/merge.h"

#include "base/arena.h"
#include "region/ring.h"

/* The entries of one thread that are still to be read are those numbered from `first` up to `end`. */
struct merge_cursor {
    const char *ring;
    uint64_t first;
    uint64_t end;
    uint64_t newest_order;
    uint64_t order; /* of the entry that is next; 0 if there is none */
};

static const void *entry_at(const struct merge *merge, const struct merge_cursor *cursor, uint64_t number)
{
    return cursor->ring + number % merge->ring_length * merge->entry_size;
}

static const void *next_entry(const struct merge *merge, const struct merge_cursor *cursor)
{
    return entry_at(merge, cursor, merge->latest_first ? cursor->end - 1 : cursor->first);
}

static void step(const struct merge *merge, struct merge_cursor *cursor)
{
    if (merge->latest_first)
        cursor->end--;
    else
        cursor->first++;
}

static void skip_overwritten(struct merge *merge, struct merge_cursor *cursor)
{
    for (; cursor->first < cursor->end; step(merge, cursor)) {
        cursor->order = ring_stamp(next_entry(merge, cursor));
        if (stamp_is_published(cursor->order) && cursor->order <= cursor->newest_order)
            return;
        merge->lost_entries = true;
    }
    cursor->order = 0;
}

static void add_ring(struct merge *merge, const void *ring, const uint64_t *written)
{
    uint64_t count = __atomic_load_n(written, __ATOMIC_ACQUIRE);

    if (count == 0)
        return;

    struct merge_cursor *cursor = &merge->cursors[merge->cursor_count++];
    *cursor = (struct merge_cursor){.ring = ring, .first = count - ring_used(count, merge->ring_length), .end = count};
    cursor->newest_order = ring_stamp(entry_at(merge, cursor, count - 1));
    skip_overwritten(merge, cursor);
}

struct merge merge_launches(const struct region *region)
{
    struct merge merge = {.entry_size = sizeof(struct launch), .ring_length = LAUNCH_RING, .latest_first = true};
    uint32_t threads = region->threads_used;

    merge.cursors = arena_allocate(threads * sizeof *merge.cursors);
    for (uint32_t i = 0; merge.cursors && i < threads; i++)
        add_ring(&merge, region->threads[i].launches, &region->threads[i].launch_count);
    return merge;
}

struct merge merge_operations(const struct region *region)
{
    struct merge merge = {.entry_size = sizeof(struct pending_call), .ring_length = OPERATION_RING};
    uint32_t threads = region->threads_used;

    merge.cursors = arena_allocate(threads * sizeof *merge.cursors);
    for (uint32_t i = 0; merge.cursors && i < threads; i++)
        add_ring(&merge, region->threads[i].operations, &region->threads[i].operation_count);
    return merge;
}

static bool comes_before(const struct merge *merge, uint64_t order, uint64_t other)
{
    return merge->latest_first ? order > other : order < other;
}

static struct merge_cursor *leading_cursor(const struct merge *merge)
{
    struct merge_cursor *leader = NULL;

    for (uint32_t i = 0; i < merge->cursor_count; i++) {
        struct merge_cursor *cursor = &merge->cursors[i];

        if (cursor->order && (!leader || comes_before(merge, cursor->order, leader->order)))
            leader = cursor;
    }
    return leader;
}

bool merge_next(struct merge *merge, void *entry)
{
    for (struct merge_cursor *cursor; (cursor = leading_cursor(merge));) {
        uint64_t order = cursor->order;
        /* A thread that went right round its ring while its cursor was being made has entries out of place. */
        bool is_in_order = !merge->last_order || comes_before(merge, merge->last_order, order);
        bool is_whole = is_in_order && ring_read(entry, next_entry(merge, cursor), merge->entry_size, order);

        step(merge, cursor);
        merge->ends_ring = merge->latest_first && cursor->first == cursor->end && cursor->first > 0;
        skip_overwritten(merge, cursor);
        if (is_whole) {
            merge->last_order = order;
            return true;
        }
        merge->lost_entries = true;
    }
    return false;
}
