#include "track/loads.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "region/ring.h"
#include "track/objects.h"

#include <errno.h>
#include <string.h>

bool load_concerns_cuda(const char *name, const char *message)
{
    static const char symbols[] = "*symbol: cuda*,*symbol: __cuda*,*symbol: cublas*,*symbol: cusolver*,"
                                  "*symbol: cusparse*,*symbol: cudnn*,*symbol: nccl*,*symbol: __nvJitLink*";
    const char *missing = strstr(message, "symbol: ");
    bool per_thread;
    char word[256];

    text_copy(word, sizeof word, missing ? missing + strlen("symbol: ") : "");
    word[strcspn(word, ", ")] = '\0';
    if (is_cuda_library(name) || text_matches(message, symbols) || api_find(word, &per_thread) != NO_FUNCTION)
        return true;
    for (const char *start = message; (start = strstr(start, "lib")); start++) {
        text_copy(word, sizeof word, start);
        word[strcspn(word, "/:,)' ")] = '\0';
        if (is_cuda_library(word))
            return true;
    }
    return false;
}

void loads_add(struct load *load)
{
    /* The message is in the program's language. */
    load->found_no_file =
        ends_with(load->error, "No such file or directory") || ends_with(load->error, strerror(ENOENT));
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
           (load->found_no_file && object_matching(base_name(error.object)));
}
