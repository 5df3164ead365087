/* Where the processor's calling convention puts arguments. A call's words are its integer registers, the low halves of
 * its floating-point registers, and then its words on the stack. */
#pragma once

#include "base/processor.h"

#define FLOAT_REGISTERS 8
#define REGISTER_WORDS (INTEGER_REGISTERS + FLOAT_REGISTERS)

#ifndef __ASSEMBLER__
#include "cuda/api.h"

/* More than any function is known to take. Passing on too many is harmless, so this serves an unknown release. */
enum {
    GENEROUS_STACK_WORDS = 40
};

/* Sets `stack_words`, and each parameter's `word`. A value of several words has them in a row. */
void abi_place(struct signature *signature);

/* Whether an argument's word is only the address of a copy, which does not outlive the call. */
bool abi_is_by_reference(const struct type *type);

/* The bytes from the real part of a complex argument or result to its imaginary part. */
size_t abi_complex_stride(const struct type *type);
#endif
