/* When a failure is told: at once, at a failing end, or never. Call these inside the guard. */
#pragma once

#include "capture/snapshot.h"
#include "policy/classify.h"
#include "track/outcomes.h"

/* An outermost call has failed. */
void tell_failed_call(struct thread *thread, const struct call *call);
void tell_failed_load(struct thread *thread, const struct load *load);

/* A context is gone, and with it any fault that it had. This needs no guard. */
void tell_context_destroyed(const struct thread *thread, const struct call *call);

/* An old cuBLAS on a new GPU compiles its kernels for minutes, in silence, so this warns before a handle is made. */
void tell_if_library_is_too_old(struct thread *thread, const struct call *call);
void tell_driver_started(struct thread *thread, const struct call *call);

/* CUDIAG_CHECK has doubts about the call in flight, of a kind that `doubts` tells from others; or it has found a bad
 * number in its input. */
void tell_doubts(struct thread *thread, const struct call *call, uint64_t doubts,
                 const struct bad_number_info *bad_number);

/* The first is for when the program's own copy of a solver's `info` has arrived. */
void tell_copied_outcome(struct thread *thread);
void tell_bad_info(struct thread *thread, const struct bad_info *bad, enum disposition disposition);

void tell_end(struct ending ending);

/* What must be done even where there is no stack for that, or a signal has interrupted our own work. It waits for other
 * threads' reports, and needs no arena. */
void tell_end_briefly(struct ending ending);

/* Tells the held failure, or else logs the present facts. */
bool tell_now(struct thread *thread);

/* These are `explain` and `start_afresh` of cudiag.h. */
const char *tell_host(bool whole);
void tell_afresh(void);

/* About settings that were not understood. */
void tell_complaints(void);

void tell_after_fork(void);
