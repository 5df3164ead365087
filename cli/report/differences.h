/* What is different about one process among its peers. All of these need the arena. */
#pragma once

#include "report/processes.h"

/* What ought to be the same on every rank, as "\nNAME\tVALUE" for each: from a `process` record, and from facts. */
const char *system_traits(const struct process_record *header);
const char *traits_of(const struct snapshot *facts);

/* What other processes hold on a GPU, or UNKNOWN. */
int64_t neighbour_bytes(const struct gpu_info *gpu);

void find_differences(struct report_difference_list *found, const struct process *first, struct processes step);
