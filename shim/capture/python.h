/* The Python in this process, found without linking to it. Nothing here takes the GIL or writes to its objects. */
#pragma once

#include "base/base.h"

enum {
    MOST_PYTHON_FRAMES = 100
};

struct python_place {
    uint16_t file; /* offsets in the stack's `names` */
    uint16_t function;
    int line;
};

/* The innermost frames, the innermost first. It has copies of their names, so it outlives them. */
struct python_stack {
    int count;
    struct python_place frames[MOST_PYTHON_FRAMES];
    size_t names_used;
    char names[14 * KIB];
};

/* Asks a Python that is loaded by now for its version, which a signal handler could not safely do later. */
void python_prepare(void);

/* As in "3.12.4", in the arena; NULL if there is no Python. */
const char *python_version(void);

/* Takes this thread's stack, with no system call. Returns why it can't, or NULL. In a process without Python the stack
 * is empty, and that needs no reason. */
const char *python_stack_take(struct python_stack *stack);
