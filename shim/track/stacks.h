/* Notes where the program is, cheaply enough for every launch. region/stacks.h turns an id back into frames. */
#pragma once

#include "track/region.h"

/* The id of the calling thread's stack: its Python frames, or else those of the forward operation whose backward pass
 * it is running, or else a few native ones. NO_STACK if unknown.
 * The thread must be inside an intercepted call, and is looked at only once for each outermost one. This takes no
 * lock, allocates nothing, and makes no system call for a stack that it has seen. */
uint32_t stack_note(struct thread *thread);
