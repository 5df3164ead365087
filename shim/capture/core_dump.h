/* Reads a GPU core dump: ELF, with sections that cuda-gdb's cudacoredump.h describes. Nothing in it is trusted. */
#pragma once

#include "base/base.h"

/* The names are mangled, and live in the arena. */
struct culprit {
    const char *kernel;
    const char *function; /* where in the kernel it was; NULL if that is not known */
    int status;           /* that the driver gives for such a fault */
    bool has_block;
    bool has_thread;
    uint32_t block[3];
    uint32_t thread[3];
};

/* Says whether it names a kernel. The status is set in any case. */
bool core_dump_find_culprit(const void *dump, size_t size, struct culprit *culprit);
