/* What the raw words of a recorded call mean. None of this needs a lock or the arena. */
#pragma once

#include "region/layout.h"

static inline const struct call *open_call(const struct thread *thread, int depth)
{
    return &thread->calls[thread->open[depth].slot];
}

/* One of the operands that the call's role lists; 0 if this function lacks it. */
static inline uint64_t operand(const struct call *call, int index)
{
    return RARELY(call->meaning.operands[index] == NO_OPERAND) ? 0 : call->words[call->meaning.operands[index]];
}

static inline int call_status(const struct call *call)
{
    return api_status_enum(call->function) == ENUM_none ? 0 : (int)call->result[0];
}

/* The status as the driver numbers it; NO_CUDA_STATUS for another library's. */
int call_cuda_status(const struct call *call);

/* The device memory that the call asks for, or 0. */
uint64_t call_bytes_requested(const struct call *call);

/* Whether the call, or one inside it, had a status of this family. */
bool failed_with_any(const struct thread *thread, const struct call *call, bool (*in_family)(int status));

/* Copies the last calls and marks, the latest first, and returns how many. */
int history_copy(const struct thread *thread, struct call *calls, int most);

/* Whether the call takes a handle, and its value. */
bool handle_given_to(const struct call *call, uint64_t *value);

/* The word of the call's first parameter that has one of these names, or 0. */
uint64_t call_argument(const struct call *call, const char *names);

/* The launch that failed within the call, or NULL if none did or its geometry is not known. */
const struct failed_launch *failed_launch_in(const struct thread *thread, const struct call *call);
