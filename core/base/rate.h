/* A limit on how often something slow is done. */
#pragma once

#include "base/base.h"

/* Allows `burst` times at once, and then one for each `interval`. `paid_until` starts at 0. Threads that race here may
 * get one more each. */
static inline bool rate_allows(_Atomic int64_t *paid_until, int burst, int64_t interval, int64_t now)
{
    int64_t until = *paid_until;

    if (until > now + (burst - 1) * interval)
        return false;
    *paid_until = (until > now ? until : now) + interval;
    return true;
}
