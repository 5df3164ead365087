/* The contract between thunk.S and C. */
#pragma once

#include "cuda/abi.h"

#define STUB_COUNT 16384
#define STUB_SIZE 16
#define BINDING_SIZE 64

/* Offsets in struct frame. */
#define FRAME_WORDS 0
#define FRAME_OTHERS (8 * REGISTER_WORDS)
#define FRAME_BINDING (FRAME_OTHERS + 8 * OTHER_KEPT_WORDS)
#define FRAME_TARGET (FRAME_BINDING + 8)
#define FRAME_RESULT (FRAME_BINDING + 16)
#define FRAME_FLOAT_RESULT (FRAME_BINDING + 32)
#define FRAME_SIZE (FRAME_BINDING + 80)

/* What thunk_enter may answer, in place of the number of stack words to pass on. */
#define THUNK_JUMP (-1)   /* go to the target, and let it return straight to the caller */
#define THUNK_RETURN (-2) /* the work is done: return result[0] */

#ifndef __ASSEMBLER__
struct frame {
    uint64_t words[REGISTER_WORDS];
    uint64_t others[OTHER_KEPT_WORDS];
    struct binding *binding;
    void *target;
    uint64_t result[2];
    uint64_t float_result[2];

    /* For thunk_leave. */
    struct thread *thread;
    struct call *call;
    struct region *region;
    uint64_t was_lazy;

    /* From here on the frame is the caller's. */
    uint64_t frame_pointer;
    uint64_t return_address;
    uint64_t stack_words[];
};

_Static_assert(offsetof(struct frame, others) == FRAME_OTHERS, "");
_Static_assert(offsetof(struct frame, binding) == FRAME_BINDING, "");
_Static_assert(offsetof(struct frame, target) == FRAME_TARGET, "");
_Static_assert(offsetof(struct frame, result) == FRAME_RESULT, "");
_Static_assert(offsetof(struct frame, float_result) == FRAME_FLOAT_RESULT, "");
_Static_assert(offsetof(struct frame, frame_pointer) == FRAME_SIZE, "");

extern const char thunk_stubs[STUB_COUNT][STUB_SIZE];

extern const char thunk[];

long thunk_enter(struct frame *frame);
void thunk_leave(struct frame *frame);
int thunk_personality(int version, int actions);
#endif
