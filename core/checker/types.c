#include "checker/types.h"

#include "base/text.h"

/* A set of types has a bit for each. Compute types, which are numbered from 64, come after the data types. */
#define FIRST_COMPUTE_BIT 44
#define DATA(name) ((uint64_t)1 << CUDA_##name)
#define COMPUTE(name) ((uint64_t)1 << (CUBLAS_COMPUTE_##name - CUBLAS_COMPUTE_16F + FIRST_COMPUTE_BIT))

#define F16 DATA(R_16F)
#define BF16 DATA(R_16BF)
#define F32 DATA(R_32F)
#define F64 DATA(R_64F)
#define C32 DATA(C_32F)
#define C64 DATA(C_64F)
#define I8 DATA(R_8I)
#define CI8 DATA(C_8I)
#define I32 DATA(R_32I)
#define E4M3 DATA(R_8F_E4M3)
#define E5M2 DATA(R_8F_E5M2)

#define IN_16F (COMPUTE(16F) | COMPUTE(16F_PEDANTIC))
#define IN_32I (COMPUTE(32I) | COMPUTE(32I_PEDANTIC))
#define IN_64F (COMPUTE(64F) | COMPUTE(64F_PEDANTIC) | COMPUTE(64F_EMULATED_FIXEDPOINT))
#define IN_32F                                                                                                        \
    (COMPUTE(32F) | COMPUTE(32F_PEDANTIC) | COMPUTE(32F_FAST_16F) | COMPUTE(32F_FAST_16BF) | COMPUTE(32F_FAST_TF32) | \
     COMPUTE(32F_EMULATED_16BFX9))

#define SURVEYED (F16 | BF16 | F32 | F64 | C32 | C64 | I8 | CI8 | I32 | E4M3 | E5M2 | IN_16F | IN_32I | IN_64F | IN_32F)

static const struct {
    char stems[32];
    uint8_t family;
} families[] = {
    {"Iam??Ex", TYPES_SINGLE}, {"CopyEx,SwapEx", TYPES_PAIR},
    {"ScalEx", TYPES_SCAL},    {"AxpyEx", TYPES_AXPY},
    {"Dot*Ex", TYPES_DOT},     {"Nrm2Ex", TYPES_NRM2},
    {"AsumEx", TYPES_ASUM},    {"RotEx", TYPES_ROT},
    {"RotmEx", TYPES_ROTM},    {"Gemm*Ex", TYPES_GEMM},
    {"SgemmEx", TYPES_SGEMM},  {"Cgemm*Ex", TYPES_CGEMM},
    {"C??rk*Ex", TYPES_SYRK},  {"Xgesvd*,Xsyev*", TYPES_SPECTRUM},
    {"Xgeev", TYPES_GEEV},     {"X??tr?,Xgeqrf,Xlarft", TYPES_SOLVER},
};

/* A routine with fewer type arguments than its rows have leaves out the last. Of two rows that are as near to an
 * unsupported combination, the first is suggested. */
static const struct combination {
    uint8_t family;
    uint64_t sets[MOST_TYPES];
} combinations[] = {
    // clang-format off
    {TYPES_SINGLE, {F32 | F64 | C32 | C64 | F16 | BF16}},
    {TYPES_PAIR, {F32, F32}}, {TYPES_PAIR, {F64, F64}}, {TYPES_PAIR, {C32, C32}}, {TYPES_PAIR, {C64, C64}},
    {TYPES_PAIR, {F16, F16}}, {TYPES_PAIR, {BF16, BF16}},

    /* alpha, x, execution */
    {TYPES_SCAL, {F32, F32 | F16 | BF16, F32}},
    {TYPES_SCAL, {F64, F64, F64}}, {TYPES_SCAL, {C32, C32, C32}}, {TYPES_SCAL, {C64, C64, C64}},

    /* alpha, x, y, execution */
    {TYPES_AXPY, {F32, F32, F32, F32}}, {TYPES_AXPY, {F64, F64, F64, F64}},
    {TYPES_AXPY, {C32, C32, C32, C32}}, {TYPES_AXPY, {C64, C64, C64, C64}},
    {TYPES_AXPY, {F32, F16, F16, F32}}, {TYPES_AXPY, {F32, BF16, BF16, F32}},

    /* x, y, result, execution */
    {TYPES_DOT, {F32, F32, F32, F32}}, {TYPES_DOT, {F64, F64, F64, F64}},
    {TYPES_DOT, {C32, C32, C32, C32}}, {TYPES_DOT, {C64, C64, C64, C64}},
    {TYPES_DOT, {F16, F16, F16, F32}}, {TYPES_DOT, {BF16, BF16, BF16, F32}},

    /* x, result, execution */
    {TYPES_NRM2, {F32 | C32, F32, F32}}, {TYPES_NRM2, {F64 | C64, F64, F64}},
    {TYPES_NRM2, {F16, F16, F32}}, {TYPES_NRM2, {BF16, BF16, F32}},
    {TYPES_ASUM, {F32 | F16 | BF16, F32, F32}}, {TYPES_ASUM, {F64, F64, F64}},
    {TYPES_ASUM, {C32, F32, C32}}, {TYPES_ASUM, {C64, F64, C64}},

    /* x, y, the rotation, execution */
    {TYPES_ROT, {F32, F32, F32, F32}}, {TYPES_ROT, {F64, F64, F64, F64}},
    {TYPES_ROT, {C32, C32, F32 | C32, C32}}, {TYPES_ROT, {C64, C64, F64 | C64, C64}},
    {TYPES_ROT, {F16, F16, F16, F32}}, {TYPES_ROT, {BF16, BF16, BF16, F32}},
    {TYPES_ROTM, {F32, F32, F32, F32}}, {TYPES_ROTM, {F64, F64, F64, F64}},
    {TYPES_ROTM, {F16, F16, F16, F32}}, {TYPES_ROTM, {BF16, BF16, BF16, F32}},

    /* A, B, C, compute. Before CUDA 11 the last was a data type, and cuBLAS still takes that. */
    {TYPES_GEMM, {F16, F16, F16 | F32, IN_32F | F32 | C32}},
    {TYPES_GEMM, {BF16, BF16, BF16 | F32, IN_32F | F32 | C32}},
    {TYPES_GEMM, {F32, F32, F32, IN_32F | F32 | C32}},
    {TYPES_GEMM, {F64, F64, F64, IN_64F | F64 | C64}},
    {TYPES_GEMM, {C32, C32, C32, IN_32F | F32 | C32}},
    {TYPES_GEMM, {C64, C64, C64, IN_64F | F64 | C64}},
    {TYPES_GEMM, {F16, F16, F16, IN_16F | F16 | DATA(C_16F)}},
    {TYPES_GEMM, {I8, I8, I32, IN_32I | I32 | DATA(C_32I)}},
    {TYPES_GEMM, {I8, I8, F32, IN_32F | F32 | C32}},
    {TYPES_GEMM, {CI8, CI8, C32, IN_32F | F32 | C32}},
    {TYPES_SGEMM, {F32, F32, F32}}, {TYPES_SGEMM, {F16, F16, F16 | F32}},
    {TYPES_SGEMM, {BF16, BF16, BF16 | F32}}, {TYPES_SGEMM, {I8, I8, F32}},
    {TYPES_CGEMM, {C32, C32, C32}}, {TYPES_CGEMM, {CI8, CI8, C32}},
    {TYPES_SYRK, {C32, C32}},

    /* A, then its eigenvalues or singular values if it has them, then the rest */
    {TYPES_SOLVER, {F32, F32, F32, F32}}, {TYPES_SOLVER, {F64, F64, F64, F64}},
    {TYPES_SOLVER, {C32, C32, C32, C32}}, {TYPES_SOLVER, {C64, C64, C64, C64}},
    {TYPES_SPECTRUM, {F32, F32, F32, F32, F32}}, {TYPES_SPECTRUM, {F64, F64, F64, F64, F64}},
    {TYPES_SPECTRUM, {C32, F32, C32, C32, C32}}, {TYPES_SPECTRUM, {C64, F64, C64, C64, C64}},
    {TYPES_GEEV, {F32, F32 | C32, F32, F32, F32}}, {TYPES_GEEV, {F64, F64 | C64, F64, F64, F64}},
    {TYPES_GEEV, {C32, C32, C32, C32, C32}}, {TYPES_GEEV, {C64, C64, C64, C64, C64}},

    /* A, B, C, D, compute, scale */
    {TYPES_MATMUL, {F16, F16, F16, F16, IN_32F, F32}},
    {TYPES_MATMUL, {F16, F16, F32, F32, IN_32F, F32}},
    {TYPES_MATMUL, {BF16, BF16, BF16, BF16, IN_32F, F32}},
    {TYPES_MATMUL, {BF16, BF16, F32, F32, IN_32F, F32}},
    {TYPES_MATMUL, {F32, F32, F32, F32, IN_32F, F32}},
    {TYPES_MATMUL, {F64, F64, F64, F64, IN_64F, F64}},
    {TYPES_MATMUL, {C32, C32, C32, C32, IN_32F, C32}},
    {TYPES_MATMUL, {C64, C64, C64, C64, IN_64F, C64}},
    {TYPES_MATMUL, {F16, F16, F16, F16, IN_16F, F16}},
    {TYPES_MATMUL, {I8, I8, I32, I32, IN_32I, I32}},
    {TYPES_MATMUL, {I8, I8, I8, I8, IN_32I, F32}},
    {TYPES_MATMUL, {I8, I8, F32, F32, IN_32F, F32}},
    {TYPES_MATMUL, {CI8, CI8, C32, C32, IN_32F, C32}},
    {TYPES_MATMUL, {E4M3, E4M3, BF16, BF16, IN_32F & ~COMPUTE(32F_PEDANTIC), F32}},
    {TYPES_MATMUL, {E4M3, E4M3, F16, F16, IN_32F & ~COMPUTE(32F_PEDANTIC), F32}},
    {TYPES_MATMUL, {E4M3, E4M3, F32, F32, IN_32F & ~COMPUTE(32F_PEDANTIC), F32}},
    {TYPES_MATMUL, {E4M3, E4M3, BF16 | F16, E4M3, COMPUTE(32F), F32}},
    {TYPES_MATMUL, {E4M3, E5M2, BF16, BF16 | E4M3 | E5M2, COMPUTE(32F), F32}},
    {TYPES_MATMUL, {E4M3, E5M2, F16, F16 | E4M3 | E5M2, COMPUTE(32F), F32}},
    {TYPES_MATMUL, {E4M3, E5M2, F32, F32, COMPUTE(32F), F32}},
    {TYPES_MATMUL, {E5M2, E4M3, BF16, BF16 | E4M3 | E5M2, COMPUTE(32F), F32}},
    {TYPES_MATMUL, {E5M2, E4M3, F16, F16 | E4M3 | E5M2, COMPUTE(32F), F32}},
    {TYPES_MATMUL, {E5M2, E4M3, F32, F32, COMPUTE(32F), F32}},
    // clang-format on
};

enum type_family type_family_of(const char *stem)
{
    for (size_t i = 0; i < COUNT(families); i++) {
        if (text_matches(stem, families[i].stems))
            return families[i].family;
    }
    return TYPES_ANY;
}

static uint64_t set_of(int64_t type)
{
    if (type >= CUBLAS_COMPUTE_16F && type < CUBLAS_COMPUTE_16F + 64 - FIRST_COMPUTE_BIT)
        return (uint64_t)1 << (type - CUBLAS_COMPUTE_16F + FIRST_COMPUTE_BIT);
    return type >= 0 && type < FIRST_COMPUTE_BIT ? (uint64_t)1 << type : 0;
}

static int plainest_of(uint64_t set)
{
    return set >> FIRST_COMPUTE_BIT ? CUBLAS_COMPUTE_16F + __builtin_ctzll(set >> FIRST_COMPUTE_BIT)
                                    : __builtin_ctzll(set);
}

static const struct combination *nearest_to(enum type_family family, const int64_t *given, int count, int *distance)
{
    const struct combination *nearest = NULL;
    uint64_t sets[MOST_TYPES];

    for (int i = 0; i < count; i++)
        sets[i] = set_of(given[i]);
    for (const struct combination *row = combinations; row < combinations + COUNT(combinations); row++) {
        int differences = 0;

        if (row->family != family)
            continue;
        for (int i = 0; i < count; i++)
            differences += !(row->sets[i] & sets[i]);
        if (!nearest || differences < *distance) {
            nearest = row;
            *distance = differences;
        }
        if (!differences)
            break;
    }
    return nearest;
}

bool types_supported(enum type_family family, const int64_t *given, int count)
{
    int distance = 0;

    return family == TYPES_ANY || !nearest_to(family, given, count, &distance) || !distance;
}

void object_to_types(struct objection *objection, enum type_family family, const int64_t *given)
{
    int distance = 0;
    const struct combination *nearest = nearest_to(family, given, objection->type_count, &distance);

    objection->kind = UNSUPPORTED_TYPES;
    objection->demand = OTHER_TYPES;
    for (int i = objection->type_count - 1; i >= 0; i--) {
        struct typed_argument *type = &objection->types[i];

        type->given = (int)given[i];
        type->nearest = nearest->sets[i] & set_of(given[i]) ? type->given : plainest_of(nearest->sets[i]);
        if (type->nearest != type->given) {
            objection->argument = type->name;
            objection->value = type->given;
            objection->bound = type->nearest;
        }
    }
}

bool types_surveyed(const int64_t *given, int count)
{
    for (int i = 0; i < count; i++) {
        if (!(set_of(given[i]) & SURVEYED))
            return false;
    }
    return true;
}

int type_bytes(int64_t type)
{
    uint64_t set = set_of(type);

    if (set & C64)
        return 16;
    if (set & (F64 | C32))
        return 8;
    if (set & (F32 | I32 | DATA(C_16F) | DATA(C_16BF)))
        return 4;
    if (set & (F16 | BF16 | CI8))
        return 2;
    return set & (I8 | DATA(R_8U) | E4M3 | E5M2) ? 1 : 0;
}

bool type_is_complex(int64_t type)
{
    return set_of(type) & (C32 | C64 | CI8 | DATA(C_16F) | DATA(C_16BF));
}
