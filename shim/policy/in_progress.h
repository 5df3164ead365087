/* The reports that threads are in the middle of. A report takes tens of milliseconds, in which another thread may meet
 * the same fault and end the process, as NCCL's watchdog does. All of this is async-signal-safe. */
#pragma once

#include "track/region.h"

/* A report may wait 6 s for NVML. A thread that only repeats the failure waits less long than one that ends the
 * process, since it may have a lock that the report needs. */
#define WAIT_AT_END (8 * SECOND)
#define WAIT_AT_REPEAT (2 * SECOND)

struct report;

/* `thread` is NULL for the report at the process's end. The result may be NULL, and goes to `report_finish`. */
struct report *report_begin(struct thread *thread);
void report_finish(struct report *report);

/* The failure of the thread with this id is in the log, so `cudiag run` must not report it again. */
void report_note_logged(int id);

/* Waits for other threads' reports, until each is `longest` nanoseconds old. Returns the thread of one that is still
 * not finished, or NULL. */
struct thread *reports_wait(int64_t longest);

void reports_after_fork(void);
