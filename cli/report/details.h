/* The second reading, of one process's log: its failures in full, its last calls and its memory over time. */
#pragma once

#include "report/processes.h"

struct details;

/* Needs the arena to be closed. */
struct details *read_details(const struct process *process);

/* Needs it to be open. Frees `details`. */
void describe_details(struct report_details *described, struct details *details);

/* The failure that matters most, or else the last snapshot; it may not be present. */
const struct logged_record *main_record(const struct report_details *details);

/* Its facts, which are all unknown if it is not. */
struct snapshot main_facts(const struct report_details *details);
