/* The second reading, of one process's log: its failures in full, its last calls and its memory over time. */
#pragma once

#include "model/json.h"
#include "report/processes.h"

struct details;

/* Needs the arena to be closed. */
struct details *read_details(const struct process *process);

/* Needs it to be open. Frees `details`. */
cJSON *describe_details(struct details *details);

/* Within that description: the facts of the failure that matters most, or else of a snapshot. */
const cJSON *main_facts(const cJSON *details);
