/* A forked worker that can't use CUDA often hands the exception to its parent and lives on, as a DataLoader's does. It
 * is then the parent that dies of it. So the worker leaves the facts in memory that they share. These need the arena.
 */
#pragma once

#include "capture/incident.h"

/* Maps that memory, in the process that starts the driver. */
void workers_prepare(void);

/* In a worker: leaves this deferred failure for the parent, or takes it back once the worker has printed its own. */
void worker_leave_failure(struct incident *incident);
void worker_take_back_failure(void);

/* In the parent: the facts of a worker's failure that is recent, and its time; NULL if there is none. */
struct snapshot *workers_take_failure(int64_t *time);
