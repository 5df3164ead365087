#include "host/address_space.h"

#include "base/system.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

const char *read_host_mappings(void)
{
    return read_file(OWN_MEMORY_FILE("maps"), 16 * MIB, NULL);
}

/* From: 7f0000000000-7f0000021000 rw-p 00000000 00:00 0 */
bool next_host_mapping(const char **list, struct host_mapping *mapping)
{
    const char *line_end = *list ? strchr(*list, '\n') : NULL;
    char *rest;

    if (!line_end)
        return false;
    mapping->start = strtoull(*list, &rest, 16);
    mapping->end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : 0;
    mapping->details = rest + 1;
    *list = line_end + 1;
    return mapping->end > mapping->start && mapping->details + strlen("rw-p") <= line_end;
}

/* The main thread's stack lies just below the end of what mmap hands out. Only the kernel's own page lies above. */
void describe_address_space(struct address_space_info *space, const char *list)
{
    const char *limit = read_file("/proc/sys/vm/max_map_count", 64, NULL);
    uint64_t previous_end = 0;
    uint64_t largest_gap = 0;
    int count = 0;

    for (struct host_mapping mapping; next_host_mapping(&list, &mapping) && mapping.end <= INT64_MAX / 2; count++) {
        if (mapping.start > previous_end + largest_gap)
            largest_gap = mapping.start - previous_end;
        previous_end = mapping.end;
    }
    if (count == 0)
        return;
    address_space_info_init(space)->total = INT64_C(1) << (64 - __builtin_clzll(previous_end - 1));
    space->largest_gap = (int64_t)largest_gap;
    space->mappings = count;
    if (limit)
        space->most_mappings = strtol(limit, NULL, 10);
}

void describe_host_range(struct host_range_info *range, const char *list, uint64_t address)
{
    uint64_t readable_end = address;
    uint64_t writable_end = address;

    if (!list)
        return;
    for (struct host_mapping mapping; next_host_mapping(&list, &mapping);) {
        if (mapping.start <= readable_end && readable_end < mapping.end && mapping.details[0] == 'r')
            readable_end = mapping.end;
        if (mapping.start <= writable_end && writable_end < mapping.end && mapping.details[1] == 'w')
            writable_end = mapping.end;
    }
    host_range_info_init(range)->readable = (int64_t)(readable_end - address);
    range->writable = (int64_t)(writable_end - address);
}

int64_t host_memory(const char *name)
{
    const char *figures = read_file("/proc/meminfo", 16 * KIB, NULL);
    const char *figure = figures ? text_between(figures, text_format("%s:", name), "kB") : NULL;

    return figure ? strtoll(figure, NULL, 10) * KIB : UNKNOWN;
}
