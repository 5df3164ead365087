/* Work on the GPU: launches, what has been waited for, and captures, in which nothing runs. */
#pragma once

#include "track/region.h"

/* One number for each stream, the default ones included. */
uint64_t work_stream(const struct thread *thread, const struct call *call, uint64_t stream);

/* These take no lock. An operation is an outermost library call that has just launched something. */
void work_launch(struct thread *thread, const struct call *call);
void work_keep_operation(struct thread *thread, const struct call *call, int stack_words);

/* Keeps the first to fail within an outermost call, while its configuration can still be read. */
void work_keep_failed_launch(struct thread *thread, const struct call *call);

/* Notes which call a running capture could not bear, even if the program never hears of it. */
void work_break_capture(const struct thread *thread);

/* The rest are called under the region's lock. */

/* Launches from before `epoch` have finished. */
void work_finish_device(int device, uint64_t epoch);
void work_finish_stream(uint64_t stream, uint64_t epoch);

void work_begin_capture(const struct thread *thread, uint64_t stream, int mode);
void work_end_capture(uint64_t stream);
