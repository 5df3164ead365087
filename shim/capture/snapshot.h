/* All that a diagnosis may rest on, from the live process. These need the arena. */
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

/* `ending` is NULL unless the incident was deferred until the process ended. The snapshot is too large for a small
 * stack, and its texts point into the incident. */
void capture_snapshot(struct snapshot *snapshot, struct incident *incident, const struct ending *ending);

/* Says when and how the process ended after a failure at `time`. */
void describe_ending(struct deferral_info *deferral, int64_t time, const struct ending *ending);

/* Keeps where the driver was started, for a forked child's report. */
void capture_driver_start(uint64_t return_address);

/* Writes into the region what `cudiag run` will need to know of this process once it is dead, if there is a black box.
 */
void capture_for_post_mortem(void);
