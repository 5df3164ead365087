/* The kernels that may be to blame for a fault. */
#include "region/describe.h"

#include "base/arena.h"
#include "base/text.h"
#include "region/lookup.h"
#include "region/merge.h"
#include "region/stacks.h"

enum {
    MOST_KERNELS = 64
};

struct suspects {
    int count;
    bool more;
    struct suspect {
        struct launch latest;
        int launches;
    } list[MOST_KERNELS];
};

static void add_suspect(struct suspects *suspects, const struct launch *launch)
{
    int index = 0;

    while (index < suspects->count && suspects->list[index].latest.kernel != launch->kernel)
        index++;
    if (index == MOST_KERNELS) {
        suspects->more = true;
        return;
    }
    if (index == suspects->count)
        suspects->list[suspects->count++].latest = *launch;
    suspects->list[index].launches++;
}

static void find_suspects(struct suspects *suspects, const struct region *region, int device)
{
    struct merge merge = merge_launches(region);

    for (struct launch launch; merge_next(&merge, &launch);) {
        if ((device != NO_DEVICE && launch.device != NO_DEVICE && launch.device != device) ||
            launch_is_finished(region, &launch))
            continue;
        add_suspect(suspects, &launch);
        suspects->more |= merge.ends_ring;
    }
    suspects->more |= merge.lost_entries;
}

static void describe_graph(struct launched_kernel *described, const struct region *region, uint64_t executable)
{
    const struct graph *graph = kernels_of_graph(region, executable);

    described->is_graph = true;
    described->more = graph && graph->more;
    for (int i = 0; graph && i < graph->count; i++)
        *APPEND(string, described->kernels) = kernel_name(region, graph->kernels[i]);
}

void describe_launch(struct launched_kernel *described, const struct region_reader *reader, const struct launch *launch)
{
    if (reader_lock(reader)) {
        if (launch->is_graph)
            describe_graph(described, reader->region, launch->kernel);
        else
            described->name = kernel_name(reader->region, launch->kernel);
        reader_unlock(reader);
    }
    described->launched_by = api_name(launch->outermost);
    describe_code_address(&described->launched_at, reader, launch->launched_at);
    describe_noted_stack(&described->stack, reader, launch->stack);
}

void describe_unfinished_kernels(struct unfinished_kernels *kernels, const struct region_reader *reader, int device)
{
    struct suspects *suspects = arena_allocate(sizeof *suspects);

    unfinished_kernels_init(kernels);
    if (!suspects || !reader_lock(reader))
        return;
    find_suspects(suspects, reader->region, device);
    kernels->assertion = text_between(reader->region->assertion, "", "\n");
    reader_unlock(reader);
    kernels->more = suspects->more;
    for (int i = 0; i < suspects->count; i++) {
        struct launched_kernel *described = APPEND(launched_kernel, kernels->launched);

        describe_launch(described, reader, &suspects->list[i].latest);
        described->launches = suspects->list[i].launches;
    }
}
