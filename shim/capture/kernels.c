#include "capture/kernels.h"

#include "base/text.h"
#include "capture/stacks.h"
#include "track/kernels.h"
#include "track/merge.h"
#include "track/work.h"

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

static void find_suspects(struct suspects *suspects, int device)
{
    struct merge merge = merge_launches();

    for (struct launch launch; merge_next(&merge, &launch);) {
        if ((device != NO_DEVICE && launch.device != NO_DEVICE && launch.device != device) || work_is_finished(&launch))
            continue;
        add_suspect(suspects, &launch);
        suspects->more |= merge.ends_ring;
    }
    suspects->more |= merge.lost_entries;
}

static void describe_graph(cJSON *described, uint64_t executable)
{
    const struct graph *graph = kernels_of_graph(executable);
    cJSON *names = json_add(described, "kernels", cJSON_CreateArray());

    json_add(described, "is_graph", cJSON_CreateTrue());
    for (int i = 0; graph && i < graph->count; i++)
        json_append(names, json_text(kernel_name(graph->kernels[i])));
    if (graph && graph->more)
        json_add(described, "more", cJSON_CreateTrue());
}

static void describe_suspect(cJSON *described, const struct suspect *suspect)
{
    if (region_lock()) {
        if (suspect->latest.is_graph)
            describe_graph(described, suspect->latest.kernel);
        else
            json_add_text(described, "name", kernel_name(suspect->latest.kernel));
        region_unlock();
    }
    json_add_text(described, "launched_by", api_name(suspect->latest.outermost));
    json_add(described, "launched_at", describe_code_address(suspect->latest.launched_at));
    json_add_integer(described, "launches", suspect->launches);
}

cJSON *describe_unfinished_kernels(int device)
{
    struct suspects suspects = {0};
    cJSON *described = cJSON_CreateObject();
    cJSON *list = json_add(described, "launched", cJSON_CreateArray());

    if (region_lock()) {
        find_suspects(&suspects, device);
        json_add_text(described, "assertion", text_between(region->assertion, "", "\n"));
        region_unlock();
    }
    for (int i = 0; i < suspects.count; i++)
        describe_suspect(json_append(list, cJSON_CreateObject()), &suspects.list[i]);
    json_add(described, "more", cJSON_CreateBool(suspects.more));
    return described;
}
