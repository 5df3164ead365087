#include "intercept/guard.h"

#include "base/arena.h"
#include "intercept/loader.h"
#include "support/signals.h"

#include <errno.h>
#include <pthread.h>

THREAD_LOCAL bool in_shim;

struct guard guard_enter(void)
{
    struct guard guard = {.program_errno = errno, .floats = float_state_swap(USUAL_FLOAT_STATE)};

    loader_settle();
    in_shim = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
    arena_open();
    return guard;
}

void guard_leave(struct guard guard)
{
    arena_close();
    loader_discard_error();
    in_shim = false;
    pthread_setcancelstate(guard.cancel_state, NULL);
    float_state_swap(guard.floats);
    errno = guard.program_errno;
}

/* Hazard: dlerror allocates. It is asked only about a CUDA load that seems to have failed, and never in a handler. */
struct guard guard_enter_at_end(bool in_handler)
{
    int program_errno = errno;

    must_be_signal_safe = in_handler || may_be_in_signal_handler();
    loader_settle_at_end();
    loader_pause(true);
    errno = program_errno;
    return guard_enter();
}

void guard_leave_at_end(struct guard guard)
{
    guard_leave(guard);
    loader_pause(false);
    must_be_signal_safe = false;
}
