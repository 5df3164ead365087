/* One hash table for everything that CUDA hands out. After a device fault the driver answers no questions, so we keep
 * our own books. In a live process, call these under the region's lock. */
#pragma once

#include "region/layout.h"

/* 2^64 over the golden ratio. */
#define LEDGER_HASH 0x9e3779b97f4a7c15

/* As with strchr, the entry may be changed only by a caller that may change the region. */
struct entry *ledger_find(const struct region *region, enum entry_kind kind, uint64_t key);

/* The entry that is there, or else a zeroed one; NULL if the table is full. */
struct entry *ledger_enter(struct region *region, enum entry_kind kind, uint64_t key);

void ledger_remove(struct region *region, struct entry *entry);

/* Links the entries afresh, for a copy of another process's ledger, which may have been caught in a change. */
void ledger_relink(struct region *region);

/* cuFFT's plans are ints, of which 0 is as good as any. This keeps them apart from addresses. */
static inline uint64_t handle_key(const struct call *call, uint64_t handle)
{
    return call->meaning.library == LIBRARY_CUFFT ? 1ULL << 63 | (uint32_t)handle : handle;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here */
#define LEDGER_EACH(each, of) \
    for (__typeof__((of)->entries[0]) *each = (of)->entries + 1; each <= (of)->entries + (of)->entries_used; each++)
/* NOLINTEND(bugprone-macro-parentheses) */
