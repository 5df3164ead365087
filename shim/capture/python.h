/* The calling thread's Python stack, in full, for a report. */
#pragma once

#include "track/interpreter.h"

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

/* Takes this thread's stack, with no system call. Returns why it can't, or NULL. In a process without Python the stack
 * is empty, and that needs no reason. */
const char *python_stack_take(struct python_stack *stack);
