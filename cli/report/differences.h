/* What is different about one process among its peers. All of these need the arena. */
#pragma once

#include "causes/common/queries.h"
#include "report/processes.h"

/* What ought to be the same on every rank, as "\nNAME\tVALUE" for each: from a `process` record, and from facts. */
const char *system_traits(const cJSON *header);
const char *traits_of(const cJSON *json, const struct snapshot *facts);

/* What other processes hold on a GPU, or JSON_UNKNOWN. */
int64_t neighbour_bytes(const struct gpu_info *gpu);

cJSON *describe_differences(const struct process *first, struct processes step);
