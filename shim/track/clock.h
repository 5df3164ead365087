/* The time for the history. */
#pragma once

#include "base/base.h"

#include <time.h>

/* clock_gettime, or the kernel's own function that lies behind it. */
extern int (*_Atomic clock_reader)(clockid_t clock, struct timespec *time);

/* Looks for that function, once the objects are known. */
void clock_start(void);

ALWAYS_INLINE int64_t clock_read(clockid_t clock)
{
    struct timespec time;

    clock_reader(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* Right to a few milliseconds, and several times cheaper than the exact time. */
ALWAYS_INLINE int64_t clock_coarse(void)
{
    return clock_read(CLOCK_REALTIME_COARSE);
}
