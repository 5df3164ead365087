/* With no core dump: the pointers that a suspect was given, each looked up as of its launch. */
#include "region/fault.h"

#include "base/system.h"
#include "base/text.h"
#include "region/describe.h"
#include "region/lookup.h"
#include "region/memory_map.h"
#include "region/merge.h"

#include <string.h>

static bool have_same_pointers(const struct launch *one, const struct launch *other)
{
    return one->epoch == other->epoch && one->pointer_count == other->pointer_count &&
           memcmp(one->pointers, other->pointers, one->pointer_count * sizeof one->pointers[0]) == 0;
}

/* A pointer to the end of an array lies in whatever comes next. */
static bool is_end_of_allocation(const struct memory_map *map, uint64_t address, uint64_t epoch)
{
    const struct range *before = memory_map_find(map, address - 1, epoch);

    return before && before->end == address && range_was_live(before, epoch);
}

static bool find_bad_pointer(struct operand_info *bad, struct memory_map *map, const struct launch *launch)
{
    for (int i = 0; i < launch->pointer_count; i++) {
        if (!describe_pointer(bad, map, launch->pointers[i], launch) &&
            !is_end_of_allocation(map, launch->pointers[i], launch->epoch)) {
            bad->name = text_format("%d", launch->pointer_places[i] + 1);
            return true;
        }
    }
    return false;
}

static bool has_finished(const struct region_reader *reader, const struct launch *launch)
{
    if (!reader_lock(reader))
        return true;

    bool finished = launch_is_finished(reader->region, launch);
    reader_unlock(reader);
    return finished;
}

void describe_bad_argument(struct operand_info_list *arguments, struct memory_map *map, const struct launch *latest,
                           int64_t deadline)
{
    struct merge merge = merge_launches(map->reader->region);
    struct launch checked = {0};
    struct operand_info bad = {0};
    struct operand_info earlier;
    bool is_found = false;

    for (struct launch launch; merge_next(&merge, &launch);) {
        if (!is_same_launch_site(&launch, latest) || launch.device != latest->device ||
            have_same_pointers(&launch, &checked))
            continue;
        if (clock_now(CLOCK_MONOTONIC) > deadline)
            break;
        checked = launch;
        if (!has_finished(map->reader, &launch)) {
            is_found = is_found || find_bad_pointer(&bad, map, &launch);
            continue;
        }
        /* If the kernel has run to its end with that argument as bad, it does not use it. */
        is_found = is_found && !(find_bad_pointer(&earlier, map, &launch) && text_equal(earlier.name, bad.name));
        break;
    }
    if (is_found)
        *APPEND(operand_info, *arguments) = bad;
}
