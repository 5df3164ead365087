/* Writes down all that a diagnosis may rest on. docs/log.schema.json defines the result. */
#pragma once

#include "capture/incident.h"

struct ending {
    int status;
    bool aborted;
    int signal;   /* that the process sends itself, and will die of */
    bool orderly; /* by exit, so that the C library still works */
};

static inline bool ending_is_failure(const struct ending *ending)
{
    return ending->aborted || ending->signal || ending->status != 0;
}

/* `ending` is NULL unless the incident was held until the process ended. */
cJSON *gather_facts(struct incident *incident, const struct ending *ending);

/* Says when and how the process ended after a failure at `time`. */
void add_ending(cJSON *facts, int64_t time, const struct ending *ending);

/* Keeps where the driver was started, for a forked child's report. */
void gather_note_driver_start(uint64_t return_address);
