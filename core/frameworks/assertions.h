/* What the assertions in PyTorch's kernels, and in those that torch.compile writes, mean to their user. */
#pragma once

#include "model/model.h"

/* From: FILE:LINE: FUNCTION: block: [9,0,0], thread: [3,0,0] Assertion `EXPRESSION` failed. */
struct assertion {
    const char *expression; /* NULL if the line is no such one */
    const char *function;   /* empty if it says nothing: a lambda asserts as operator(), and Triton as unknown */
    struct source_place place;
    uint32_t block[3];
    uint32_t thread[3];
};

struct assertion parse_assertion(const char *line);

/* Globs for the mangled names of the kernels that have this assertion of PyTorch's in a lambda; NULL for any other. */
const char *kernels_with_assertion(const struct assertion *assertion);

/* Whether the language and the owner of the assertion's file allow it to be in this kernel. */
bool kernel_may_have_assertion(const struct assertion *assertion, const char *kernel, bool is_of_library);

struct assertion_meaning {
    const char *summary; /* NULL if the assertion is none of those */
    const char *fix;
};

/* `assertion` is the driver's whole line. Several operations share a kernel, and the stack that launched it tells them
 * apart; that is NULL if it is not known. */
struct assertion_meaning meaning_of_assertion(const char *assertion, const struct stack_trace *launch);
