/* Brackets the shim's own work, so that the program can't tell that there was any. */
#pragma once

#include "support/floats.h"

#include <errno.h>

/* While this is set, whatever this thread calls goes straight through: our own questions to the driver, and whatever a
 * signal handler does while we hold a lock. */
extern THREAD_LOCAL bool in_shim;

struct guard {
    int program_errno;
    int cancel_state;
    struct float_state floats;
};

/* Keeps errno, dlerror and the floating-point state, holds off cancellation, and opens the arena. */
struct guard guard_enter(void);
void guard_leave(struct guard guard);

/* The same, under a function that a signal handler may call. `in_handler` says to suppose that one has. */
struct guard guard_enter_at_end(bool in_handler);
void guard_leave_at_end(struct guard guard);

#define GUARDED_AT_END(in_handler, work)                        \
    do {                                                        \
        struct guard entered_ = guard_enter_at_end(in_handler); \
        work;                                                   \
        guard_leave_at_end(entered_);                           \
    } while (0)

#define GUARDED(work)                          \
    do {                                       \
        struct guard entered_ = guard_enter(); \
        work;                                  \
        guard_leave(entered_);                 \
    } while (0)

/* Much cheaper, for work that needs no arena, loader or floats, and can't be cancelled. It keeps only errno. */
#define UNOBSERVED(work)            \
    do {                            \
        int program_errno_ = errno; \
        in_shim = true;             \
        work;                       \
        in_shim = false;            \
        errno = program_errno_;     \
    } while (0)
