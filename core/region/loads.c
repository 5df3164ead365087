/* Loads and symbol lookups that failed. */
#include "region/describe.h"

#include "base/text.h"
#include "region/ring.h"

/* A file that is there and won't load says more than the names that were tried in vain, and those more than a lookup.
 */
static int weight(const struct load *load)
{
    return load->is_lookup ? 1 : load->found_no_file ? 2 : 3;
}

bool loads_find_inside(const struct region_reader *reader, int thread, uint64_t call, struct load *found)
{
    const struct region *region = reader->region;
    const struct load *best = NULL;

    if (!reader_lock(reader))
        return false;
    for (uint32_t i = region->load_count - ring_used(region->load_count, LOAD_RING); i < region->load_count; i++) {
        const struct load *load = &region->loads[i % LOAD_RING];

        if (!load->superseded && load->thread == thread && load->inside_call == call &&
            (!best || weight(load) >= weight(best)))
            best = load;
    }
    if (best)
        *found = *best;
    reader_unlock(reader);
    return best;
}

void describe_load(struct load_info *described, const struct load *load)
{
    load_info_init(described)->name = text_format("%s", load->name);
    described->error = text_format("%s", load->error);
    described->is_lookup = load->is_lookup;
    described->not_found = load->found_no_file;
}

void describe_failed_loads(struct load_info_list *loads, const struct region_reader *reader)
{
    const struct region *region = reader->region;

    if (!reader_lock(reader))
        return;
    for (uint32_t i = region->load_count - ring_used(region->load_count, LOAD_RING); i < region->load_count; i++) {
        if (region->loads[i % LOAD_RING].stamp)
            describe_load(APPEND(load_info, *loads), &region->loads[i % LOAD_RING]);
    }
    reader_unlock(reader);
}
