/* The one place that a failure goes to, to be printed now, deferred or ignored. Call these inside the guard.
 *
 *   classify.c   what kind of failure it is       deferred.c   those that wait, and when they are dropped
 *   faults.c     one fault is reported once       printed.c    what a failure adds to those before it
 *   ending.c     the last one, at a failing end   publish.c    the record, the log and stderr */
#pragma once

#include "capture/incident.h"
#include "policy/classify.h"
#include "track/outcomes.h"

/* An outermost call has failed. */
void policy_failed_call(struct thread *thread, const struct call *call);
void policy_failed_load(struct thread *thread, const struct load *load);

/* An old cuBLAS on a new GPU compiles its kernels for minutes, in silence, so this warns before a handle is made. */
void policy_check_library_age(struct thread *thread, const struct call *call);

/* CUDIAG_CHECK objects to the call in flight, or has found a bad number in its input. Objections of the same kind have
 * the same `signature`. */
void policy_failed_check(struct thread *thread, const struct call *call, uint64_t signature,
                         const struct bad_number_info *bad_number);

/* The first is for when the program's own copy of a solver's `info` has arrived. */
void policy_copied_outcome(struct thread *thread);
void policy_bad_info(struct thread *thread, const struct bad_info *bad, enum disposition disposition);

/* `start_afresh` of cudiag.h. */
void policy_start_afresh(void);
void policy_after_fork(void);

/* Each is NULL if there is no memory. The second takes a microsecond, and `thread` may be another. */
struct incident *take_incident(enum occasion occasion, enum disposition disposition, struct thread *thread,
                               const struct call *call, const struct load *load);
struct incident *take_briefly(struct thread *thread, const struct call *call);
