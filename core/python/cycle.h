/* Notices that a linked list has led back into itself, by Brent's method. Start from all zeroes. */
#pragma once

#include "base/base.h"

struct cycle_check {
    uint64_t anchor;
    uint64_t steps;
};

ALWAYS_INLINE bool closes_cycle(struct cycle_check *check, uint64_t node)
{
    if (node == check->anchor)
        return true;
    /* The anchor moves up at each power of two, so it is in the cycle before long, and stays for a whole round. */
    if ((check->steps & (check->steps + 1)) == 0)
        check->anchor = node;
    check->steps++;
    return false;
}
