/* Gives the calling thread's native stack an id. */
#pragma once

#include "track/region.h"

/* From the return address of the thread's outermost call, outwards. What can't be unwound ends the stack. */
uint32_t native_stack_note(struct thread *thread);
