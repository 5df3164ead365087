/* What the assertions in PyTorch's kernels, and in those that torch.compile writes, mean to their user. */
#pragma once

#include "model/model.h"

struct assertion_meaning {
    const char *summary; /* NULL if the assertion is none of those */
    const char *fix;
};

/* `assertion` is the driver's whole line. Several operations share a kernel, and the stack that launched it tells them
 * apart; that is NULL if it is not known. */
struct assertion_meaning meaning_of_assertion(const char *assertion, const struct stack_trace *launch);
