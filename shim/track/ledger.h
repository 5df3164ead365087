/* A thread's own index of the ledger's entries that it has used. Those of handles and kernels are never removed, so it
 * can find them again without the lock. */
#pragma once

#include "region/ledger.h"
#include "track/region.h"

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
