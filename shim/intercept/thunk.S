/* One thunk for every function, whatever its signature, behind numbered stubs. No code is made at run time. */
#include "intercept/thunk.h"

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .balign 16
\name:
.endm

    .text

/* The thunk itself, and the macros `stub`, `gate` and `jump_through_slot`. */
#include THUNK_SOURCE

function thunk_stubs
    .cfi_startproc
    .set offset, 0
    .rept STUB_COUNT
    stub offset
    .set offset, offset + BINDING_SIZE
    .endr
    .cfi_endproc
    .size thunk_stubs, . - thunk_stubs

/* The fast paths are written in C. Their functions take no floats, which leaves a register for the binding. */
#define FAST_PATH(name, stack_words) function gate_##name; .cfi_startproc; gate name; .cfi_endproc
FAST_PATH(fast_getter, 0)
#include "intercept/fast_path.def"

/* Hazard: in a non-PIE program that takes &dlsym, that address is the program's own PLT entry, which leads back to us.
 * So we never take such an address, and reach these through our own JUMP_SLOTs. */
#define HOOK(name, look) function jump_##name; .cfi_startproc; jump_through_slot name; .cfi_endproc
#include "intercept/hooks.def"

    .section .note.GNU-stack, "", @progbits
