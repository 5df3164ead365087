/* The libraries' handles, and streams. An entry outlives what it stands for, so that a later use can be explained.
 * Call these under the region's lock. */
#pragma once

#include "track/region.h"

/* After a call that creates, changes or destroys one has succeeded. */
void handles_learn(struct thread *thread, struct call *call);
void handles_learn_stream(const struct thread *thread, struct call *call);

/* For a stream or a pointer mode, without the lock. False if this thread has not set one on that handle lately. */
bool handles_learn_quickly(struct thread *thread, const struct call *call);

/* The call in flight has destroyed everything on the device. */
void handles_learn_reset(const struct thread *thread, int device);
