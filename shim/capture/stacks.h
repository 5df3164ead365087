/* Where the program was, in machine code and in Python. */
#pragma once

#include "capture/python.h"
#include "model/model.h"

struct stacks {
    int native_count;
    void *native[48];
    const char *python_missing;
    struct python_stack python;
};

/* The native stack starts at `return_address`, which is all of it unless `unwind`; for 0, at our caller. */
void stacks_take(struct stacks *stacks, uint64_t return_address, bool unwind);

/* The texts point into `stacks`. */
void describe_stacks(struct stack_trace *described, const struct stacks *stacks);
