#include "remains/remains.h"

#include "base/arena.h"
#include "base/text.h"
#include "remains/fetch.h"
#include "track/ledger.h"
#include "track/objects.h"

/* Reading a hole gives it memory, through /proc/PID/mem always and from the file on some kernels. Neither of those can
 * be asked where its holes are, so every table is read only as far as its count. */
#define FETCH_USED(source, table, count) fetch_bytes(source, table, ring_used(count, COUNT(table)) * sizeof((table)[0]))

_Static_assert(offsetof(struct region, mark) == offsetof(struct region, mark_stamp) + sizeof region->mark_stamp, "");

static void fetch_rings(struct source *source)
{
    region->threads_used = (uint32_t)ring_used(region->threads_used, MOST_THREADS);
    for (uint32_t i = 0; i < region->threads_used; i++)
        fetch_thread(source, &region->threads[i]);
    fetch_entries(source, &region->mark_stamp, sizeof region->mark_stamp + sizeof region->mark, 1);
    FETCH_RING(source, region->loads, region->load_count);
    FETCH_RING(source, region->freed, region->freed_count);
    FETCH_RING(source, region->graphs, region->graph_count);
    FETCH_RING(source, region->driver_messages, region->driver_message_count);
}

/* The rings refer to the ledger, and that to the names, so each is counted after what refers to it has been read. */
static void fetch_tables(struct source *source)
{
    fetch_text(source, region->fixed_facts, sizeof region->fixed_facts);
    FETCH_USED(source, region->trace, region->trace_used);
    FETCH_USED(source, region->objects, region->object_count);
    FETCH_USED(source, region->accounts, region->account_count);
    FETCH(source, region->entries_used);
    fetch_bytes(source, region->entries + 1, ring_used(region->entries_used, MOST_ENTRIES) * sizeof(struct entry));
    FETCH(source, region->names_used);
    FETCH_USED(source, region->names, region->names_used);
}

const char *remains_adopt(int file, int64_t offset)
{
    struct source source = {.file = file, .offset = offset};

    pages_unmap(region, sizeof *region);
    if (!(region = pages_map(sizeof *region)))
        return "there is no memory for a copy of its record";
    fetch_bytes(&source, region, offsetof(struct region, fixed_facts));
    if (source.failed || !text_equal(text_slice(region->magic, sizeof region->magic), "cudiag"))
        return "its record can't be read";
    if (region->version != REGION_VERSION || region->size != sizeof *region || region->function_count != FUNCTION_COUNT)
        return "it runs under another version of cudiag; use the command that came with that";

    fetch_rings(&source);
    fetch_tables(&source);
    if (source.failed)
        return "its record can't be read";
    remains_mend();
    ledger_relink();
    objects_adopt();
    return NULL;
}
