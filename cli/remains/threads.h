/* What the threads of an adopted region were doing. The descriptions need the arena. */
#pragma once

#include "model/json.h"
#include "track/region.h"

bool thread_is_in_call(const struct thread *thread);

/* The outermost first. */
cJSON *describe_calls_in_flight(const struct thread *thread);

/* Each thread that has a call in flight, with those calls. */
cJSON *describe_threads(void);

/* The one that a report should be about: in a call that does more than wait, if any is. NULL if there is none. */
const struct thread *foremost_thread(void);

/* Its last `most` calls and marks, in the order that they began. */
cJSON *describe_last_calls(const struct thread *thread, int most);
