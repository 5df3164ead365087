/* The thread's floating-point traps, flags and rounding. <fenv.h> would need libm. */
#pragma once

#include "base/base.h"

struct float_state {
    uint64_t control;
    uint64_t status;
};

#ifdef __x86_64__
/* One register has both. */
#define USUAL_FLOAT_STATE ((struct float_state){.control = 0x1f80})

static inline struct float_state float_state_swap(struct float_state next)
{
    uint32_t before;
    uint32_t after = (uint32_t)next.control;

    __asm__ volatile("stmxcsr %0; ldmxcsr %1" : "=m"(before) : "m"(after) : "memory");
    return (struct float_state){.control = before};
}
#else
#define USUAL_FLOAT_STATE ((struct float_state){0})

static inline struct float_state float_state_swap(struct float_state next)
{
    struct float_state before;

    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr; msr fpcr, %2; msr fpsr, %3"
                     : "=&r"(before.control), "=&r"(before.status)
                     : "r"(next.control), "r"(next.status)
                     : "memory");
    return before;
}
#endif
