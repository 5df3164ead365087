/* The reports that threads are in the middle of. A report takes tens of milliseconds, in which another thread may meet
 * the same fault and end the process, as NCCL's watchdog does. All of this is async-signal-safe. */
#pragma once

#include "track/region.h"

struct report;

/* `thread` is NULL for the report at the process's end. The result may be NULL, and goes to `report_finish`. */
struct report *report_begin(struct thread *thread);
void report_finish(struct report *report);

/* Waits for other threads' reports, until each is `longest` nanoseconds old. Returns the thread of one that is still
 * not finished, or NULL. */
struct thread *reports_wait(int64_t longest);

void reports_after_fork(void);
