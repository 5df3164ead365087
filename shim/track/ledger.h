/* One hash table for everything that CUDA hands out. After a device fault the driver answers no questions, so we keep
 * our own books. Call these under the region's lock. */
#pragma once

#include "track/region.h"

/* 2^64 over the golden ratio. */
#define LEDGER_HASH 0x9e3779b97f4a7c15

struct entry *ledger_find(enum entry_kind kind, uint64_t key);

/* The entry that is there, or else a zeroed one; NULL if the table is full. */
struct entry *ledger_enter(enum entry_kind kind, uint64_t key);

void ledger_remove(struct entry *entry);

/* A thread's own index of entries that it has used. Those of handles and kernels are never removed, so it can find them
 * again without the lock. */
static inline uint32_t *ledger_recent(struct thread *thread, uint64_t key)
{
    return &thread->recent_entries[(key * LEDGER_HASH >> 32) % RECENT_ENTRIES];
}

static inline void ledger_remember(struct thread *thread, const struct entry *entry)
{
    *ledger_recent(thread, entry->key) = (uint32_t)(entry - region->entries);
}

static inline struct entry *ledger_recall(struct thread *thread, enum entry_kind kind, uint64_t key)
{
    struct entry *entry = &region->entries[*ledger_recent(thread, key)];

    return entry->key == key && entry->kind == kind ? entry : NULL;
}

/* Links the entries afresh, for a copy of another process's ledger, which may have been caught in a change. */
void ledger_relink(void);

#define LEDGER_EACH(each) \
    for (struct entry *each = region->entries + 1; each <= region->entries + region->entries_used; each++) // NOLINT
