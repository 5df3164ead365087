/* The combinations of types that routines support. */
#pragma once

#include "checker/check.h"

enum type_family {
    TYPES_ANY,
    TYPES_SINGLE,
    TYPES_PAIR,
    TYPES_SCAL,
    TYPES_AXPY,
    TYPES_DOT,
    TYPES_NRM2,
    TYPES_ASUM,
    TYPES_ROT,
    TYPES_ROTM,
    TYPES_GEMM,
    TYPES_SGEMM,
    TYPES_CGEMM,
    TYPES_SYRK,
    TYPES_SOLVER,
    TYPES_SPECTRUM,
    TYPES_GEEV,
    TYPES_MATMUL,
};

enum type_family type_family_of(const char *stem);

/* `given` has a routine's types, in the order of its arguments. */
bool types_supported(enum type_family family, const int64_t *given, int count);

/* Fills in an objection whose `type_count` and types' names are set. */
void object_to_types(struct objection *objection, enum type_family family, const int64_t *given);

/* Whether the tables were made with all of these in mind. A later release may support the others. */
bool types_surveyed(const int64_t *given, int count);

/* Whole bytes, so 0 for the smallest types, and for one that is not known. */
int type_bytes(int64_t type);
bool type_is_complex(int64_t type);

static inline bool type_is_fp8(int64_t type)
{
    return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2;
}
