/* What happens around each intercepted call. The thunk does all of it; fast_path.c does the common part itself. */
#pragma once

#include "intercept/bindings.h"
#include "track/region.h"

#include <string.h>

/* The binding whose lazy slot the loader is about to overwrite on this thread. */
extern THREAD_LOCAL struct binding *resolving;

bool call_needs_prelude(const struct binding *binding);

/* This thread's record, with all in order for a call; NULL if the call should go through unrecorded. */
struct thread *call_get_ready(struct binding *binding);

/* The call has returned, and has its result. */
void call_finish(const struct binding *binding, struct thread *thread, struct call *call);

ALWAYS_INLINE void call_take_from_binding(struct call *call, const struct binding *binding)
{
    const size_t start = offsetof(struct binding, function);
    const size_t size = offsetof(struct binding, old_runtime) + sizeof binding->old_runtime - start;

    _Static_assert(offsetof(struct call, old_runtime) - offsetof(struct call, function) ==
                       offsetof(struct binding, old_runtime) - offsetof(struct binding, function),
                   "");
    memcpy((char *)call + offsetof(struct call, function), (const char *)binding + start, size);
    call->callee = (uint64_t)binding->target;
}
