#include "checker/plan.h"

#include "base/arena.h"
#include "base/text.h"
#include "checker/notation.h"
#include "checker/types.h"

static enum passing passing_of(const struct type *type)
{
    if (type->kind == KIND_FLOAT)
        return type->size == sizeof(float) ? PASSED_FLOAT : PASSED_DOUBLE;
    return type->size == 1 ? PASSED_CHAR : type->size == sizeof(int) ? PASSED_INT : PASSED_WHOLE;
}

/* In Isamax, Scnrm2 and Dzasum the second letter tells the data's type. */
static int8_t type_in_name(const char *stem)
{
    switch (stem[text_matches(stem, "I?am??,??nrm2,??asum")]) {
    case 'S':
    case 's':
        return CUDA_R_32F;
    case 'D':
    case 'd':
        return CUDA_R_64F;
    case 'C':
    case 'c':
        return CUDA_C_32F;
    case 'Z':
    case 'z':
        return CUDA_C_64F;
    default:
        return CUDA_R_16F;
    }
}

static void find_landmarks(struct plan *plan, const struct signature *signature)
{
    int extents = 0;

    plan->batch = find_argument(signature, "batch*");
    plan->depth = find_argument(signature, "k");
    plan->uplo = find_argument(signature, "uplo");
    plan->diag = find_argument(signature, "diag");
    for (int i = 1; i < signature->count; i++) {
        const struct parameter *parameter = &signature->parameters[i];
        enum enum_id enumeration = parameter->type->enumeration;

        if (text_matches(parameter->name, "m,n,nrhs,batch*") && extents < MOST_EXTENTS)
            plan->extents[extents++] = (position)i;
        if ((enumeration == ENUM_cudaDataType || enumeration == ENUM_cublasComputeType) &&
            plan->type_count < MOST_TYPES)
            plan->types[plan->type_count++] = (position)i;
    }
}

static bool resolve_routine(struct plan *plan, enum function function, const struct signature *signature)
{
    char stem[LONGEST_STEM];

    routine_stem(function, stem);

    const struct routine *routine = routine_find(api_library(function), stem);
    if (!routine)
        return false;
    plan->is_solver = api_library(function) == LIBRARY_CUSOLVER;
    plan->is_query = ends_with(api_name(function), "_bufferSize");
    plan->data_type = type_in_name(stem);
    find_landmarks(plan, signature);
    plan->type_family = plan->type_count ? type_family_of(stem) : TYPES_ANY;
    read_routine(plan, signature, routine);

    bool takes_lists = plan->batch && !text_matches(stem, "*Strided*,*jBatched,?syevBatched");
    for (struct shape *shape = plan->shapes; shape < plan->shapes + plan->shape_count; shape++)
        shape->is_list = takes_lists && shape->form == FORM_PLAIN;
    return true;
}

bool plan_resolve(struct plan *plan, enum function function)
{
    struct signature signature;

    if (function == NO_FUNCTION || function >= FUNCTION_COUNT)
        return false;
    *plan = (struct plan){0};
    api_signature(function, &signature);
    plan->argument_count = (uint8_t)signature.count;
    for (int i = 0; i < signature.count; i++) {
        plan->words[i] = (uint8_t)signature.parameters[i].word;
        plan->passing[i] = passing_of(signature.parameters[i].type);
    }
    plan->is_matmul = text_matches(api_name(function), "cublasLtMatmul,cublasLtMatmulAlgoGetHeuristic");

    /* cuBLAS's first interface has the same names, with no handle and no status. */
    bool has_handle = signature.count && text_equal(signature.parameters[0].name, "handle");
    return plan->is_matmul || (has_handle && resolve_routine(plan, function, &signature));
}

const struct plan *plan_in_arena(enum function function)
{
    struct plan *plan = arena_allocate(sizeof *plan);

    return plan && plan_resolve(plan, function) ? plan : NULL;
}

bool check_knows(enum function function)
{
    struct plan plan;

    return plan_resolve(&plan, function);
}

/* Of the jobs that are letters, these two write vectors to an operand of their own. */
static position chosen_term(const struct size *size, const int64_t *values)
{
    int64_t choice = values[size->terms[0]];

    if (size->operation == SIZE_MINIMUM)
        return size->terms[values[size->terms[1]] < choice];
    return size->terms[(choice >= 'A' ? choice == 'A' || choice == 'S' : choice != 0) ? 1 : 2];
}

int64_t size_value(const struct size *size, const int64_t *values)
{
    uint64_t sum = size->number;

    if (size->operation == SIZE_PRODUCT)
        return (int64_t)((uint64_t)values[size->terms[0]] * (uint64_t)values[size->terms[1]]);
    if (size->operation != SIZE_SUM)
        return chosen_term(size, values) ? values[chosen_term(size, values)] : size->number;
    for (int i = 0; i < 3 && size->terms[i]; i++)
        sum += values[size->terms[i]];
    return (int64_t)sum;
}

void size_sources(const struct size *size, const int64_t *values, position sources[2])
{
    bool is_arithmetic = size->operation == SIZE_SUM || size->operation == SIZE_PRODUCT;

    sources[0] = is_arithmetic ? size->terms[0] : chosen_term(size, values);
    sources[1] = is_arithmetic ? size->terms[1] : size->operation == SIZE_CHOICE ? size->terms[0] : 0;
}

position empty_extent(const struct plan *plan, const int64_t *values)
{
    for (int i = 0; i < MOST_EXTENTS && plan->extents[i]; i++) {
        if (values[plan->extents[i]] == 0)
            return plan->extents[i];
    }
    return 0;
}

struct parameter parameter_at(enum function function, position argument)
{
    struct signature signature;

    api_signature(function, &signature);
    return signature.parameters[argument];
}
