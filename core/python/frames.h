/* A thread's stack of frames, as little of each as tells it from another. code.h turns them into text. */
#pragma once

#include "python/reader.h"

enum {
    PYTHON_MOST_FRAMES = 1 << 14 /* that are walked in search of the outermost */
};

struct python_frame {
    uint64_t code;       /* the address of its code object */
    int32_t instruction; /* in bytes from the start of the bytecode; negative before the first has run */
};

/* The frames that a traceback would show, the innermost first. `thread_state` is the address of a PyThreadState.
 * If that thread runs meanwhile, they may be from different moments, even in a list that is complete. */
struct python_list python_walk(const struct python_reader *reader, uint64_t thread_state, struct python_frame *frames,
                               int capacity);

/* The same, but of a deep stack it gives the `inner` innermost and the `outer` outermost, and counts those between. */
struct python_list python_walk_ends(const struct python_reader *reader, uint64_t thread_state,
                                    struct python_frame *frames, int inner, int outer, uint32_t *omitted);
