/* The threads that cudiag starts for itself. They last only while they have a user: the thread that loaded cudiag or
 * forked this process, or any that has used CUDA. */
#pragma once

#include "base/base.h"

enum own_thread {
    WATCHDOG_THREAD,
    TRACE_THREAD,
    OWN_THREADS
};

/* Only a user may start one. It is detached, and blocks every signal. This calls malloc. */
bool own_thread_may_start(void);
bool own_thread_start(enum own_thread which, void (*run)(void));

/* For less than a second, and no longer than it is needed. */
void own_thread_sleep(int64_t nanoseconds);
bool own_threads_are_needed(void);

/* For the calling thread, which counts once. After the second, as it ends, it never counts again. */
void own_threads_add_user(void);
void own_threads_remove_user(void);

void own_threads_after_fork(void);
