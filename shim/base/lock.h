/* The shim's one kind of lock. Every wait for it has a bound, and all of it is async-signal-safe. */
#pragma once

#include "base/base.h"

/* Free when zeroed. */
struct lock {
    _Atomic uint32_t state;
};

/* False if the lock is still another thread's after so long, and at once if it is this thread's own, as it may be in a
 * signal handler. 0 only tries. Time for which the process is stopped does not count. This keeps errno, and is no
 * cancellation point. */
__attribute__((warn_unused_result)) bool lock_take(struct lock *lock, int64_t milliseconds);
void lock_release(struct lock *lock);
bool lock_is_mine(const struct lock *lock);

/* For a forked child, which has lost the thread that may own the lock. Code that the fork interrupted may still release
 * it. */
void lock_reset(struct lock *lock);
