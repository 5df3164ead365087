/* What the process owns: memory, captures and handles. */
#include "region/describe.h"

#include "base/arena.h"
#include "region/ledger.h"

enum {
    MOST_CREATION_SITES = 64
};

void describe_owners(struct memory_owner_list *owners, const struct region *region, const struct account *accounts,
                     uint32_t count)
{
    for (const struct account *account = accounts; account < accounts + count; account++) {
        if (account->bytes == 0)
            continue;

        struct memory_owner *owner = APPEND(memory_owner, *owners);
        owner->path = region->names + account->owner;
        if (account->place >= 0)
            owner->device = account->place;
        else if (account->place != NO_DEVICE)
            owner->kind = account->place == PLACE_PINNED ? ALLOCATION_PINNED : ALLOCATION_MANAGED;
        owner->bytes = account->bytes;
        owner->largest = account->largest;
    }
}

/* One that has ended with an error is still of interest, since that error may be the failure. */
static int relevance(const struct capture *capture, int thread)
{
    if (!capture->running && capture->broken_by == NO_FUNCTION)
        return 0;
    return 1 + 2 * capture->running + (capture->thread == thread);
}

void describe_capture(struct capture_info *capture, const struct region_reader *reader, int thread)
{
    struct capture best = {0};

    if (!reader_lock(reader))
        return;
    for (int i = 0; i < MOST_CAPTURES; i++) {
        if (relevance(&reader->region->captures[i], thread) > relevance(&best, thread))
            best = reader->region->captures[i];
    }
    reader_unlock(reader);
    if (best.begun_by == NO_FUNCTION)
        return;
    capture_info_init(capture);
    capture->begun_by = api_name(best.begun_by);
    describe_code_address(&capture->begun_at, reader, best.begun_at);
    capture->stream = best.stream;
    capture->mode = enum_value_name(ENUM_CUstreamCaptureMode, best.mode);
    capture->same_thread = best.thread == thread;
    capture->broken_by = function_name(best.broken_by);
}

void describe_handle_counts(struct named_integer_list *counts, const struct region_reader *reader)
{
    int *live = arena_allocate(FUNCTION_COUNT * sizeof *live);

    counts->present = true;
    if (!live || !reader_lock(reader))
        return;
    LEDGER_EACH (entry, reader->region) {
        if (entry->kind == ENTRY_HANDLE && entry->handle.destroyed_by == NO_FUNCTION)
            live[entry->handle.created_by]++;
    }
    reader_unlock(reader);
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        if (live[function])
            *APPEND(named_integer, *counts) = (struct named_integer){api_name(function), live[function]};
    }
}

/* The live handles that were made at one place. */
struct creation_site {
    uint64_t address;
    enum function function;
    int count;
    int64_t bytes;
};

static void add_to_site(struct creation_site sites[MOST_CREATION_SITES], const struct entry *entry)
{
    for (struct creation_site *site = sites; site < sites + MOST_CREATION_SITES; site++) {
        if (site->count == 0)
            *site = (struct creation_site){.address = entry->handle.created_at, .function = entry->handle.created_by};
        if (site->address == entry->handle.created_at) {
            site->count++;
            site->bytes += entry->handle.kibibytes * KIB;
            return;
        }
    }
}

void describe_largest_handle_group(struct handle_group *group, const struct region_reader *reader, int device)
{
    struct creation_site sites[MOST_CREATION_SITES] = {0};
    const struct creation_site *largest = sites;

    if (!reader_lock(reader))
        return;
    LEDGER_EACH (entry, reader->region) {
        if (entry->kind == ENTRY_HANDLE && !entry->handle.destroyed_by && !entry->handle.is_inner &&
            entry->handle.device == device)
            add_to_site(sites, entry);
    }
    reader_unlock(reader);
    for (const struct creation_site *site = sites; site < sites + MOST_CREATION_SITES; site++)
        largest = site->bytes > largest->bytes ? site : largest;
    if (largest->bytes == 0)
        return;
    handle_group_init(group);
    group->created_by = api_name(largest->function);
    describe_code_address(&group->created_at, reader, largest->address);
    group->count = largest->count;
    group->bytes = largest->bytes;
}
