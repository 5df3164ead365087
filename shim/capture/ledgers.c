#include "capture/ledgers.h"

#include "base/arena.h"
#include "capture/stacks.h"
#include "track/ledger.h"

enum {
    MOST_HOARDS = 64
};

cJSON *describe_owners(const struct account *accounts, uint32_t count)
{
    cJSON *owners = cJSON_CreateArray();

    for (const struct account *account = accounts; account < accounts + count; account++) {
        if (account->bytes == 0)
            continue;

        cJSON *owner = json_append(owners, cJSON_CreateObject());
        json_add_text(owner, "path", region->names + account->owner);
        if (account->place >= 0)
            json_add_integer(owner, "device", account->place);
        else if (account->place != NO_DEVICE)
            json_add_text(owner, "kind", account->place == PLACE_PINNED ? "pinned" : "managed");
        json_add_integer(owner, "bytes", account->bytes);
        json_add_integer(owner, "largest", account->largest);
    }
    return owners;
}

/* One that has ended with an error is still of interest, since that error may be the failure. */
static int relevance(const struct capture *capture, int thread)
{
    if (!capture->running && capture->broken_by == NO_FUNCTION)
        return 0;
    return 1 + 2 * capture->running + (capture->thread == thread);
}

cJSON *describe_capture(int thread)
{
    struct capture best = {0};

    if (!region_lock())
        return NULL;
    for (int i = 0; i < MOST_CAPTURES; i++) {
        if (relevance(&region->captures[i], thread) > relevance(&best, thread))
            best = region->captures[i];
    }
    region_unlock();
    if (best.begun_by == NO_FUNCTION)
        return NULL;

    cJSON *capture = cJSON_CreateObject();
    json_add_text(capture, "begun_by", api_name(best.begun_by));
    json_add(capture, "begun_at", describe_code_address(best.begun_at));
    json_add(capture, "stream", json_address(best.stream));
    json_add_text(capture, "mode", api_value_name(ENUM_CUstreamCaptureMode, best.mode));
    json_add(capture, "same_thread", cJSON_CreateBool(best.thread == thread));
    json_add_text(capture, "broken_by", best.broken_by == NO_FUNCTION ? NULL : api_name(best.broken_by));
    return capture;
}

cJSON *describe_handle_counts(void)
{
    int *live = arena_allocate(FUNCTION_COUNT * sizeof *live);
    cJSON *counts = cJSON_CreateObject();

    if (!live || !region_lock())
        return counts;
    LEDGER_EACH (entry) {
        if (entry->kind == ENTRY_HANDLE && entry->handle.destroyed_by == NO_FUNCTION)
            live[entry->handle.created_by]++;
    }
    region_unlock();
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        if (live[function])
            json_add_integer(counts, api_name(function), live[function]);
    }
    return counts;
}

/* The live handles that were made at one place. */
struct hoard {
    const struct entry *first;
    int count;
    int64_t bytes;
};

static void add_to_hoards(struct hoard hoards[MOST_HOARDS], const struct entry *entry)
{
    for (struct hoard *hoard = hoards; hoard < hoards + MOST_HOARDS; hoard++) {
        if (hoard->first && hoard->first->handle.created_at != entry->handle.created_at)
            continue;
        hoard->first = hoard->first ? hoard->first : entry;
        hoard->count++;
        hoard->bytes += entry->handle.kibibytes * KIB;
        return;
    }
}

cJSON *describe_hoard(int device)
{
    struct hoard hoards[MOST_HOARDS] = {0};
    const struct hoard *largest = hoards;

    if (!region_lock())
        return NULL;
    LEDGER_EACH (entry) {
        if (entry->kind == ENTRY_HANDLE && !entry->handle.destroyed_by && !entry->handle.is_inner &&
            entry->handle.device == device)
            add_to_hoards(hoards, entry);
    }
    for (const struct hoard *hoard = hoards; hoard < hoards + MOST_HOARDS; hoard++)
        largest = hoard->bytes > largest->bytes ? hoard : largest;

    struct entry example = largest->first ? *largest->first : (struct entry){0};
    region_unlock();
    if (largest->bytes == 0)
        return NULL;

    cJSON *described = cJSON_CreateObject();
    json_add_text(described, "created_by", api_name(example.handle.created_by));
    json_add(described, "created_at", describe_code_address(example.handle.created_at));
    json_add_integer(described, "count", largest->count);
    json_add_integer(described, "bytes", largest->bytes);
    return described;
}
