#include "intercept/guard.h"

#include "base/arena.h"
#include "intercept/loader.h"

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
