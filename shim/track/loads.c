#include "track/loads.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "region/ring.h"
#include "track/objects.h"

#include <errno.h>
#include <string.h>

/* In the program's language. strerror may allocate, so it is asked when a load fails and not as the process ends. */
static const char *_Atomic no_such_file = "No such file or directory";

/* glibc has said each of these:
 *   OBJECT: cannot open shared object file: No such file or directory
 *   OBJECT: undefined symbol: SYMBOL[, version VERSION]
 *   OBJECT: symbol SYMBOL[,] version VERSION not defined in file SOURCE with link time reference
 *   SOURCE: version `VERSION' not found (required by OBJECT) */
struct loader_error loader_error_parse(const char *words)
{
    struct loader_error error = {.object = text_between(words, "", ": ")};

    if (strstr(words, ": undefined symbol: ")) {
        error.symbol = text_between(words, ": undefined symbol: ", ",");
        error.version = text_between(words, ", version ", " ");
    } else if (strstr(words, " not defined in file ")) {
        error.symbol = text_between(text_between(words, "symbol ", " version "), "", ",");
        error.version = text_between(words, " version ", " ");
        error.source = text_between(words, " not defined in file ", " ");
    } else if (strstr(words, ": version `") && strstr(words, "(required by ")) {
        error.source = error.object;
        error.version = text_between(words, ": version `", "'");
        error.object = text_between(words, "(required by ", ")");
    } else {
        /* This one is translated, if the program has set a locale. */
        error.not_found = ends_with(words, "No such file or directory") || ends_with(words, no_such_file);
    }
    /* NVIDIA names a library's symbol version after its file. */
    if (!error.source && error.version && is_cuda_library(error.version))
        error.source = error.version;
    return error;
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
           (error.not_found && object_matching(base_name(error.object)));
}

/* A file that is there and won't load says more than the names that were tried in vain, and those more than a lookup.
 */
static int weight(const struct load *load)
{
    return load->is_lookup ? 1 : loader_error_parse(load->error).not_found ? 2 : 3;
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
