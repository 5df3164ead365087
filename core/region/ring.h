/* How an entry of a ring is written while others may be reading it, in this process or from outside.
 *
 * Its first word is a stamp, which is 0 while it is being written, and afterwards a number that its slot never had
 * before. A reader that finds the same stamp before and after it copies the entry has the whole of it. A writer that is
 * killed half-way leaves the 0. */
#pragma once

#include "base/base.h"
#include "base/processor.h"

#include <string.h>

/* What a writer may put in place of 0, to claim a slot that other writers can reach too. */
#define STAMP_CLAIMED UINT64_MAX

static inline bool stamp_is_published(uint64_t stamp)
{
    return stamp != 0 && stamp != STAMP_CLAIMED;
}

ALWAYS_INLINE uint64_t ring_stamp(const void *entry)
{
    return __atomic_load_n((const uint64_t *)entry, __ATOMIC_ACQUIRE);
}

ALWAYS_INLINE void ring_begin_write(void *entry)
{
    __atomic_store_n((uint64_t *)entry, 0, __ATOMIC_RELAXED);
    __asm__ volatile(STORE_BARRIER ::: "memory");
}

ALWAYS_INLINE void ring_publish(void *entry, uint64_t stamp)
{
    __atomic_store_n((uint64_t *)entry, stamp, __ATOMIC_RELEASE);
}

/* Both steps, for an entry that is ready elsewhere. The stamp of `source` is ignored. */
ALWAYS_INLINE void ring_write(void *entry, const void *source, size_t size, uint64_t stamp)
{
    ring_begin_write(entry);
    memcpy((char *)entry + sizeof stamp, (const char *)source + sizeof stamp, size - sizeof stamp);
    ring_publish(entry, stamp);
}

/* The same, for a slot that other writers can reach too. If one of them is at it, this writes nothing. */
static inline void ring_write_if_free(void *entry, const void *source, size_t size, uint64_t stamp)
{
    if (__atomic_exchange_n((uint64_t *)entry, STAMP_CLAIMED, __ATOMIC_ACQUIRE) == STAMP_CLAIMED)
        return;
    __asm__ volatile(STORE_BARRIER ::: "memory");
    memcpy((char *)entry + sizeof stamp, (const char *)source + sizeof stamp, size - sizeof stamp);
    ring_publish(entry, stamp);
}

/* Copies the entry that has this stamp. False if the slot holds another, or came to hold another meanwhile. */
static inline bool ring_read(void *copy, const void *entry, size_t size, uint64_t stamp)
{
    if (!stamp_is_published(stamp) || ring_stamp(entry) != stamp)
        return false;
    memcpy(copy, entry, size);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return ring_stamp(entry) == stamp;
}

/* How many slots have been written after `count` entries. The rest are holes, and reading one would give it memory. */
static inline size_t ring_used(uint64_t count, size_t length)
{
    return count < length ? count : length;
}
