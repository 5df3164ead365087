#include "capture/atlas.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "region/ring.h"
#include "track/ledger.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_range(struct atlas *atlas, uint64_t start, int64_t bytes, uint64_t epoch, const struct entry *memory)
{
    const struct account *account = memory ? &region->accounts[memory->memory.account] : NULL;

    atlas->ranges[atlas->count++] = (struct range){
        .start = start,
        .end = start + (uint64_t)bytes,
        .allocated_epoch = epoch,
        .place = account ? account->place : NO_DEVICE,
        .is_mapping = !memory || memory->kind == ENTRY_PHYSICAL,
        .owner = region->names + (account ? account->owner : 0),
    };
}

static void add_ranges(struct atlas *atlas, struct freed *freed)
{
    LEDGER_EACH (entry) {
        if (entry->kind == ENTRY_MEMORY)
            add_range(atlas, entry->key, entry->memory.bytes, entry->memory.epoch, entry);
        if (entry->kind == ENTRY_MAPPING)
            add_range(atlas, entry->key, entry->mapping.bytes, entry->mapping.epoch,
                      ledger_find(ENTRY_PHYSICAL, entry->mapping.physical));
    }
    for (size_t back = 1; back <= ring_used(region->freed_count - region->freed_forgotten, FREE_RING);
         back++, freed++) {
        *freed = region->freed[(region->freed_count - back) % FREE_RING];
        if (!freed->freed_epoch)
            continue;
        atlas->ranges[atlas->count++] = (struct range){
            .start = freed->address,
            .end = freed->address + (uint64_t)freed->bytes,
            .allocated_epoch = freed->allocated_epoch,
            .place = freed->place,
            .is_mapping = freed->place == NO_DEVICE,
            .owner = "",
            .freed = freed,
        };
    }
}

struct atlas atlas_make(void)
{
    struct freed *freed = arena_allocate(sizeof region->freed);
    struct atlas atlas = {0};

    if (!region_lock())
        return atlas;
    atlas.ranges = arena_allocate((region->entries_used + FREE_RING) * sizeof *atlas.ranges);
    /* What a full ledger has missed may lie where something else was freed. */
    if (atlas.ranges && freed && !region->incomplete)
        add_ranges(&atlas, freed);
    region_unlock();
    return atlas;
}

bool range_was_live(const struct range *range, uint64_t epoch)
{
    return range->allocated_epoch <= epoch && (!range->freed || range->freed->freed_epoch > epoch);
}

const struct range *atlas_find(const struct atlas *atlas, uint64_t address, uint64_t epoch)
{
    const struct range *latest = NULL;

    for (uint32_t i = 0; i < atlas->count; i++) {
        const struct range *range = &atlas->ranges[i];

        if (address >= range->start && address < range->end && range->allocated_epoch <= epoch &&
            (!latest || range->allocated_epoch > latest->allocated_epoch))
            latest = range;
    }
    return latest;
}

uint64_t atlas_end(const struct atlas *atlas, const struct range *range, uint64_t epoch, uint64_t enough)
{
    uint64_t end = range->end;

    /* Mappings are mostly made in order, so one pass finds nearly all. */
    for (uint64_t before = 0; range->is_mapping && end < enough && end != before;) {
        before = end;
        for (uint32_t i = 0; i < atlas->count; i++) {
            if (atlas->ranges[i].start == end && atlas->ranges[i].is_mapping &&
                range_was_live(&atlas->ranges[i], epoch))
                end = atlas->ranges[i].end;
        }
    }
    return end;
}

/* From: 7f0000000000-7f0000021000 rw-p 00000000 00:00 0 */
bool is_host_memory(struct atlas *atlas, uint64_t address)
{
    if (!atlas->maps && region->pid == getpid())
        atlas->maps = read_file("/proc/self/maps", 16 * MIB, NULL);
    for (const char *line = atlas->maps; line && *line; line = strchrnul(line, '\n'), line += *line != '\0') {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : 0;

        if (address >= start && address < end)
            return text_matches(text_between(rest, " ", "\n"), "r??p *") &&
                   !strstr(text_between(rest, " ", "\n"), " /dev/");
    }
    return false;
}
