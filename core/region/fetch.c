#include "region/fetch.h"

#include <string.h>
#include <unistd.h>

enum {
    MOST_ATTEMPTS = 16
};

/* The kernel copies the bytes of one read in any order, so only separate reads are ordered. */
static void read_into(struct source *source, void *copy, const void *place, size_t size)
{
    int64_t offset = source->offset + ((const char *)place - (const char *)source->copy);

    if (size > 0 && pread(source->file, copy, size, offset) != (ssize_t)size)
        source->failed = true;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

void fetch_bytes(struct source *source, void *start, size_t size)
{
    read_into(source, start, start, size);
}

void fetch_text(struct source *source, char *text, size_t room)
{
    for (size_t done = 0, size; done < room; done += size) {
        size = SMALLEST_PAGE - (uintptr_t)(text + done) % SMALLEST_PAGE;
        size = size < room - done ? size : room - done;
        fetch_bytes(source, text + done, size);
        if (memchr(text + done, '\0', size))
            return;
    }
}

/* The middle one of three reads is kept. The others vouch for its stamps, and that no call returned meanwhile. Returns
 * how many entries had changed. */
static size_t try_entries(struct source *source, char *entries, size_t size, size_t count)
{
    char *before = source->scratch[0];
    char *after = source->scratch[1];
    size_t changed = 0;

    read_into(source, before, entries, size * count);
    read_into(source, entries, entries, size * count);
    read_into(source, after, entries, size * count);
    for (size_t at = 0; at < size * count; at += size) {
        bool is_steady = memcmp(entries + at, before + at, size) == 0 && memcmp(entries + at, after + at, size) == 0;

        changed += !is_steady;
        if (!is_steady || !stamp_is_published(ring_stamp(entries + at)))
            memset(entries + at, 0, size);
    }
    return changed;
}

/* A busy writer goes right round its ring whenever we lose the processor for a moment. */
void fetch_entries(struct source *source, void *entries, size_t size, size_t count)
{
    source->failed |= size * count > LARGEST_RING;
    for (int attempt = 0; !source->failed && attempt < MOST_ATTEMPTS; attempt++) {
        if (try_entries(source, entries, size, count) <= count / 2)
            return;
    }
}

/* The slot after the one with the highest stamp. A count that was read earlier is behind by now. */
static size_t slot_after_latest(const void *entries, size_t size, size_t count)
{
    uint64_t highest = 0;
    size_t slot = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t stamp = ring_stamp((const char *)entries + i * size);

        if (stamp > highest) {
            highest = stamp;
            slot = i + 1;
        }
    }
    return slot;
}

/* Returns a count that agrees with the entries. */
static uint64_t fetch_ordered(struct source *source, void *ring, size_t size, size_t length, uint64_t count)
{
    fetch_entries(source, ring, size, ring_used(count, length));
    return slot_after_latest(ring, size, ring_used(count, length)) + (count > length ? length : 0);
}

#define FETCH_ORDERED(source, ring, count) \
    ((count) = fetch_ordered(source, ring, sizeof((ring)[0]), COUNT(ring), count))

static bool reopen_call(struct thread *thread, size_t used)
{
    uint64_t latest = thread->depth > 0 ? thread->calls[thread->open[thread->depth - 1].slot].sequence : 0;
    bool found = false;

    for (uint32_t slot = 0; slot < used; slot++) {
        const struct call *call = &thread->calls[slot];

        if (call->state == CALL_IN_FLIGHT && call->depth == thread->depth && call->sequence > latest) {
            thread->open[thread->depth].slot = slot;
            latest = call->sequence;
            found = true;
        }
    }
    return found;
}

/* The failures are fetched first, so that none is from an outermost call later than the one that is found in flight. */
static void fetch_calls(struct source *source, struct thread *thread)
{
    size_t failures = ring_used((unsigned)thread->inside_count, MOST_INSIDE);
    size_t used = ring_used(thread->next_slot, CALL_RING);
    uint32_t outermost = thread->open[0].slot % CALL_RING;

    FETCH_RING(source, thread->inside, failures);
    FETCH_RING(source, thread->calls, used);
    thread->next_slot = CALL_RING + (uint32_t)slot_after_latest(thread->calls, sizeof thread->calls[0], used);
    for (thread->depth = 0; thread->depth < MOST_DEPTH && reopen_call(thread, used);)
        thread->depth++;
    if (thread->depth == 0 && thread->reporting_severity && thread->calls[outermost].state == CALL_RETURNED)
        thread->open[thread->depth++].slot = outermost;
    thread->inside_count = 0;
    for (size_t i = 0; thread->depth > 0 && i < failures; i++) {
        if (thread->inside[i].sequence > thread->calls[thread->open[0].slot].sequence)
            thread->inside[thread->inside_count++] = thread->inside[i];
    }
}

/* A getter is counted only once it is whole, and none is written without a rise in `getters_begun`. */
static void fetch_getters(struct source *source, struct thread *thread)
{
    uint64_t begun = thread->getters_begun;

    FETCH(source, thread->getter_count);
    FETCH(source, thread->getters);
    FETCH(source, thread->getters_begun);
    if (thread->getters_begun != begun)
        thread->getter_count = 0;
}

void fetch_thread(struct source *source, struct thread *thread)
{
    fetch_bytes(source, thread, offsetof(struct thread, inside));

    int id = thread->id;
    fetch_entries(source, &thread->failed_launch, sizeof thread->failed_launch, 1);
    fetch_calls(source, thread);
    fetch_getters(source, thread);
    FETCH_ORDERED(source, thread->launches, thread->launch_count);
    if (source->copy->faulted)
        FETCH_ORDERED(source, thread->operations, thread->operation_count);
    /* If a new thread has taken over the record, we can't tell whose calls we have. */
    FETCH(source, thread->id);
    if (thread->id != id)
        thread->taken = false;
}
