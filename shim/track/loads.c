#include "track/loads.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "region/ring.h"
#include "track/objects.h"

#include <errno.h>
#include <string.h>

/* In the program's language. strerror may allocate, so it is asked when a load fails and not as the process ends. */
static const char *_Atomic no_such_file = "No such file or directory";

bool load_found_no_file(const struct load *load)
{
    return ends_with(load->error, "No such file or directory") || ends_with(load->error, no_such_file);
}

bool load_concerns_cuda(const char *name, const char *words)
{
    static const char symbols[] = "*symbol: cuda*,*symbol: __cuda*,*symbol: cublas*,*symbol: cusolver*,"
                                  "*symbol: cusparse*,*symbol: cudnn*,*symbol: nccl*,*symbol: __nvJitLink*";
    const char *missing = strstr(words, "symbol: ");
    bool per_thread;
    char word[256];

    text_copy(word, sizeof word, missing ? missing + strlen("symbol: ") : "");
    word[strcspn(word, ", ")] = '\0';
    if (is_cuda_library(name) || text_matches(words, symbols) || api_find(word, &per_thread) != NO_FUNCTION)
        return true;
    for (const char *start = words; (start = strstr(start, "lib")); start++) {
        text_copy(word, sizeof word, start);
        word[strcspn(word, "/:,)' ")] = '\0';
        if (is_cuda_library(word))
            return true;
    }
    return false;
}

void loads_add(struct load *load)
{
    no_such_file = strerror(ENOENT);
    if (!region_lock())
        return;
    load->number = region->load_count++;
    ring_write(&region->loads[load->number % LOAD_RING], load, sizeof *load, load->number + 1ULL);
    region_unlock();
}

void loads_supersede(const char *name)
{
    for (uint32_t i = 0; region && i < region->load_count && i < LOAD_RING; i++) {
        if (same_library(region->loads[i].name, name))
            region->loads[i].superseded = true;
    }
}

bool load_was_made_good(const struct load *load)
{
    const struct load *kept = &region->loads[load->number % LOAD_RING];
    struct loader_error error = loader_error_parse(load->error);

    return (kept->number == load->number && kept->superseded) ||
           (load_found_no_file(load) && object_matching(base_name(error.object)));
}

/* A file that is there and won't load says more than the names that were tried in vain, and those more than a lookup.
 */
static int weight(const struct load *load)
{
    return load->is_lookup ? 1 : load_found_no_file(load) ? 2 : 3;
}

bool loads_find_inside(int thread, uint64_t call, struct load *found)
{
    const struct load *best = NULL;

    if (!region_lock())
        return false;
    for (uint32_t i = region->load_count > LOAD_RING ? region->load_count - LOAD_RING : 0; i < region->load_count;
         i++) {
        const struct load *load = &region->loads[i % LOAD_RING];

        if (!load->superseded && load->thread == thread && load->inside_call == call &&
            (!best || weight(load) >= weight(best)))
            best = load;
    }
    if (best)
        *found = *best;
    region_unlock();
    return best;
}

void describe_load(struct load_info *described, const struct load *load)
{
    load_info_init(described)->name = text_format("%s", load->name);
    described->error = text_format("%s", load->error);
    described->is_lookup = load->is_lookup;
    described->not_found = load_found_no_file(load);
}

void describe_failed_loads(struct load_info_list *loads)
{
    if (!region_lock())
        return;
    for (uint32_t i = region->load_count > LOAD_RING ? region->load_count - LOAD_RING : 0; i < region->load_count;
         i++) {
        if (region->loads[i % LOAD_RING].stamp)
            describe_load(APPEND(load_info, *loads), &region->loads[i % LOAD_RING]);
    }
    region_unlock();
}
