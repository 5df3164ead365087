/* What kind of failure this is. Healthy programs fail all the time, and no list of that stays complete, so the default
 * is to defer a failure, and print it only if the process then fails. */
#pragma once

#include "capture/incident.h"
#include "track/region.h"

/* A program that runs on for this long after a probe has made its peace with the answer. */
#define PROBE_LIFE (10 * SECOND)

static inline bool is_probe(enum disposition disposition)
{
    return disposition == DEFERRED_PROBE || disposition == DEFERRED_LOOKUP;
}

/* Whether the program is only finding out what works. */
bool is_trial(const struct call *call);

/* Whether a failure means nothing, at any depth. */
bool is_ignored(const struct thread *thread, const struct call *call);

/* Whether a failure inside another call bears on that call's. */
bool is_evidence(const struct thread *thread, const struct call *call);

/* Whether the call only gives something back. */
bool is_clean_up(const struct call *call);

/* Whether the failure leaves a state in which other calls fail too, such as a fault or a broken capture. */
bool is_lasting(const struct thread *thread, const struct call *call);

/* Whether the driver refused because the process was forked after it had started. */
bool failed_after_fork(const struct thread *thread, const struct call *call);

/* For an outermost call that failed. */
enum disposition classify_call(const struct thread *thread, const struct call *call);

/* Needs the arena. */
enum disposition classify_load(const struct load *load);
