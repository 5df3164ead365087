/* The threads that cudiag starts for itself. They last only while some thread that has used CUDA does. */
#pragma once

#include "base/base.h"

enum own_thread {
    WATCHDOG_THREAD,
    TRACE_THREAD,
    OWN_THREADS
};

/* It is detached, and blocks every signal. This calls malloc. */
bool own_thread_start(enum own_thread which, void (*run)(void));

/* For less than a second, and no longer than it is needed. */
void own_thread_sleep(int64_t nanoseconds);
bool own_threads_are_needed(void);

/* A thread of the program calls the first when it first uses CUDA, and the second as it ends. */
void own_threads_add_user(void);
void own_threads_remove_user(void);

void own_threads_after_fork(void);
