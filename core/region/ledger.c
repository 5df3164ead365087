#include "region/ledger.h"

#include "base/pages.h"

#include <string.h>

enum {
    FIRST_BUCKET_BITS = 9,
    ENTRIES_AT_ONCE = 2048
};

static size_t bucket_of(const struct region *region, uint64_t key)
{
    return key * LEDGER_HASH >> (64 - region->bucket_bits);
}

static void link_entry(struct region *region, struct entry *entry)
{
    uint32_t *bucket = &region->buckets[bucket_of(region, entry->key)];

    entry->next = *bucket;
    *bucket = (uint32_t)(entry - region->entries);
}

/* Entries are dense and buckets double, so the pages in use stay in proportion to what is live. */
static void grow(struct region *region)
{
    region->bucket_bits = region->bucket_bits ? region->bucket_bits + 1 : FIRST_BUCKET_BITS;
    pages_populate(region->buckets, sizeof region->buckets[0] << region->bucket_bits);
    memset(region->buckets, 0, sizeof region->buckets[0] << region->bucket_bits);
    LEDGER_EACH (entry, region) {
        if (entry->kind != ENTRY_UNUSED)
            link_entry(region, entry);
    }
}

void ledger_relink(struct region *region)
{
    region->bucket_bits = FIRST_BUCKET_BITS;
    while (region->entries_used * BUCKETS_PER_ENTRY > 2U << region->bucket_bits)
        region->bucket_bits++;
    grow(region);
}

struct entry *ledger_find(const struct region *region, enum entry_kind kind, uint64_t key)
{
    for (uint32_t index = region->bucket_bits ? region->buckets[bucket_of(region, key)] : 0; index;
         index = region->entries[index].next) {
        if (region->entries[index].key == key && region->entries[index].kind == kind)
            return (struct entry *)&region->entries[index];
    }
    return NULL;
}

static struct entry *take_unused(struct region *region)
{
    if (region->first_unused) {
        struct entry *entry = &region->entries[region->first_unused];

        region->first_unused = entry->next;
        return entry;
    }
    if (region->entries_used == MOST_ENTRIES) {
        region->incomplete = true;
        return NULL;
    }
    if (!region->bucket_bits || region->entries_used * BUCKETS_PER_ENTRY >> region->bucket_bits)
        grow(region);
    if (region->entries_used % ENTRIES_AT_ONCE == 0 && region->entries_used > 0)
        pages_populate(&region->entries[region->entries_used + 1], ENTRIES_AT_ONCE * sizeof(struct entry));
    return &region->entries[++region->entries_used];
}

struct entry *ledger_enter(struct region *region, enum entry_kind kind, uint64_t key)
{
    struct entry *entry = ledger_find(region, kind, key);

    if (!entry && (entry = take_unused(region))) {
        memset(entry, 0, sizeof *entry);
        entry->key = key;
        entry->kind = kind;
        link_entry(region, entry);
    }
    return entry;
}

void ledger_remove(struct region *region, struct entry *entry)
{
    uint32_t index = (uint32_t)(entry - region->entries);
    uint32_t *link = &region->buckets[bucket_of(region, entry->key)];

    while (*link != index)
        link = &region->entries[*link].next;
    *link = entry->next;
    entry->kind = ENTRY_UNUSED;
    entry->next = region->first_unused;
    region->first_unused = index;
}
