/* What the checker's parts share. */
#pragma once

#include "checker/check.h"

/* Bounds for ONE_OF. */
enum {
    NOT_TRANSPOSED = 1 << CUBLAS_OP_N,
    TRANSPOSED = 1 << CUBLAS_OP_T | 1 << CUBLAS_OP_C,
};

bool demand_is_met(enum demand demand, int64_t value, int64_t bound, int origin);

/* If `strict`, every documented constraint counts, and not just those that are enforced. */
bool find_objection(const struct request *request, bool strict, struct objection *objection);
