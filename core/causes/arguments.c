/* The call's own arguments were wrong, or too large. */
#include "causes/rules.h"

#include "base/text.h"
#include "checker/check.h"
#include "checker/types.h"

#include <inttypes.h>

enum {
    /* A grid has at most this many blocks in its second and third dimensions, and a block takes 16 columns or more. */
    MOST_BLOCKS = 65535,
    LONG_SIDE = 16 * MOST_BLOCKS,
};

static const char ids[][20] = {
    [INVALID_ARGUMENT] = "invalid-argument",
    [SIZE_LIMIT] = "size-limit",
    [MISALIGNED_OPERAND] = "misaligned-operand",
    [UNSUPPORTED_TYPES] = "unsupported-types",
};

/* Measured on square matrices, with cuSOLVER 11.7.5 and 12.0.4, and for the higher figure 11.4.1. */
static const struct workspace_limit {
    char routines[64];
    char limit[48];
    char way_out[72];
} workspace_limits[] = {
    {"cusolverDnXsyev*,cusolverDnXgesvdp*", "n = 32,768, before CUDA 13", "the cuSOLVER of CUDA 13"},
    {"cusolverDn???evd*", "n = 23,154, or in older releases about 26,700",
     "cusolverDnXsyevd, which takes n = 32,768, and more from CUDA 13"},
    {"cusolverDn???gvd*", "n = 23,154, or in older releases about 26,700", ""},
    {"cusolverDn???evj_*", "n = 44,247", "cusolverDnXsyevd, which takes n = 32,768, and more from CUDA 13"},
    {"cusolverDn?gesvd_*", "m = n = 26,711", "the 64-bit cusolverDnXgesvd"},
    {"cusolverDn?gesvdj_*", "m = n = 46,340", "the 64-bit cusolverDnXgesvd"},
    {"cusolverDn?getrf_*", "m = n = 46,340, in older releases", "the 64-bit cusolverDnXgetrf"},
};

/* NULL if the program uses none. */
static const char *framework_in_use(const struct facts *facts)
{
    enum framework framework = 0;

    while (framework < FRAMEWORK_COUNT && !uses(facts, framework))
        framework++;
    return framework_name(framework);
}

static const char *spell(const struct objection *objection, int64_t value)
{
    const char *name = api_value_name(objection->enumeration, value);

    if (objection->origin == 'A' && value > ' ' && value <= '~')
        return text_format("'%c'", (char)value);
    return name ? name : text_format("%" PRId64, value);
}

static const char *spell_type(int type)
{
    const char *name = api_value_name(type >= CUBLAS_COMPUTE_16F ? ENUM_cublasComputeType : ENUM_cudaDataType, type);

    return name ? name : text_format("%d", type);
}

static const char *choices(const struct objection *objection)
{
    const char *list = "";

    for (int64_t rest = objection->bound; rest; rest &= rest - 1) {
        bool is_last = !(rest & (rest - 1));

        list = text_join(list, is_last ? " or " : ", ", spell(objection, objection->origin + __builtin_ctzll(rest)));
    }
    return list;
}

static const char *what_is_needed(const struct objection *objection)
{
    static const char words[][16] = {
        [AT_LEAST] = "at least ", [AT_MOST] = "at most ", [EQUAL_TO] = "", [MULTIPLE_OF] = "a multiple of "};

    return objection->demand == ONE_OF ? choices(objection)
                                       : text_format("%s%" PRId64, words[objection->demand], objection->bound);
}

static const char *complaint(const struct facts *facts, const struct objection *objection, const char *maybe)
{
    const char *name = objection->argument;
    const char *value = spell(objection, objection->value);

    switch (objection->demand) {
    case NOT_ZERO:
    case NOT_NULL:
        return text_format("%s is %s, which is %snot allowed", name, objection->demand == NOT_NULL ? "null" : "0",
                           maybe);
    case ABOVE:
        return text_format("%s %smust be greater than %s", name, maybe, objection->bound_names[0]);
    case NAMED_VALUE:
        return text_format("%s is %s, which %sis none of its enum's values", name, value, maybe);
    case NULL_POINTER:
        return text_format("%s is set, which this epilogue %sdoes not allow", name, maybe);
    case ALIGNED_TO:
        return text_format("%s is 0x%" PRIx64 ", and %smust be aligned to %" PRId64 " bytes", name,
                           (uint64_t)objection->value, maybe, objection->bound);
    case OTHER_TYPES:
        return text_format("%s is %s, which is %snot supported with the other types; %s would be", name,
                           spell_type((int)objection->value), maybe, spell_type((int)objection->bound));
    case NEWER_DEVICE:
        return text_format("%s is %s, which %sneeds sm_%" PRId64 " or later; this GPU is sm_%d", name, value, maybe,
                           objection->bound, facts->request->architecture);
    case FIT_WORKSPACE:
        return text_format("%s is %s, which is %stoo large: the workspace's size overflows 32 bits", name, value,
                           maybe);
    default:
        if (objection->kind == SIZE_LIMIT && objection->value < 0)
            return text_format("%s is %s, which is %sa size that overflowed 32 bits", name, value, maybe);
        return text_format("%s is %s, and %smust be %s", name, value, maybe, what_is_needed(objection));
    }
}

static void list_types(struct cause *cause, const struct objection *objection)
{
    const char *given = "";
    const char *changes = "";

    for (const struct typed_argument *type = objection->types; type < objection->types + objection->type_count;
         type++) {
        given = text_join(given, ", ", text_format("%s=%s", type->name, spell_type(type->given)));
        if (type->nearest != type->given)
            changes = text_join(changes, ", ", text_format("%s=%s", type->name, spell_type(type->nearest)));
    }
    add_evidence(cause, "given", "%s", given);
    add_evidence(cause, "nearest", "the same with %s", changes);
}

static void advise_on_types(struct cause *cause, const struct facts *facts, const struct objection *objection)
{
    if (objection->demand == NEWER_DEVICE)
        add_fix(cause, "Use float16 or bfloat16 on this GPU, or move to one that has FP8, such as an L40S or an H100.");
    else if (objection->demand != OTHER_TYPES)
        add_fix(cause, "For 8-bit types, store both inputs with k as their contiguous dimension%s.",
                uses(facts, PYTORCH) ? ": a.contiguous() and b.t().contiguous().t()" : "");
    else if (framework_in_use(facts))
        add_fix(cause, "Convert the operands with %s, so that their types are those of the nearest combination.",
                uses(facts, PYTORCH)      ? ".to(dtype)"
                : uses(facts, TENSORFLOW) ? "tf.cast"
                                          : ".astype(dtype)");
    else
        add_fix(cause, "Use the nearest combination, and convert the data to match.");
}

static void advise_on_alignment(struct cause *cause, const struct facts *facts, const struct objection *objection)
{
    if (objection->demand != ALIGNED_TO) {
        add_fix(cause, "Pad the matrices with zeros until each of their sides is a multiple of %" PRId64 "%s.",
                objection->bound, uses(facts, PYTORCH) ? " (torch.nn.functional.pad)" : "");
        return;
    }
    add_fix(cause, "Copy %s to an allocation of its own%s: a view at an offset loses its alignment.",
            objection->argument, uses(facts, PYTORCH) ? ", with .clone()" : "");
    if (facts->request->function == FUNCTION_cublasLtMatmul_0 && facts->request->values[AT_ALGORITHM])
        add_fix(cause, "Or give the heuristic the real alignment, in CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES and "
                       "its kin. It assumes 256 bytes.");
}

static void advise_on_workspace(struct cause *cause, const struct facts *facts)
{
    for (const struct workspace_limit *row = workspace_limits; row < workspace_limits + COUNT(workspace_limits);
         row++) {
        if (!text_matches(facts->call.name, row->routines))
            continue;
        add_evidence(cause, "limit", "%s", row->limit);
        if (*row->way_out)
            add_fix(cause, "Use %s%s.", row->way_out,
                    framework_in_use(facts) ? text_format(", through a newer build of %s", framework_in_use(facts))
                                            : "");
        break;
    }
    add_fix(cause, "Solve a smaller problem, or solve this one on the CPU.");
}

static void advise_on_size(struct cause *cause, const struct facts *facts, const struct objection *objection)
{
    if (objection->demand == FIT_WORKSPACE && starts_with(objection->argument, "batch")) {
        if (text_matches(facts->call.name, "*evjBatched*"))
            add_evidence(cause, "limit", "about 2 million matrices of 4 by 4, or 1 million of 32 by 32");
        add_fix(cause, "Split the batch%s, and solve the parts in turn.", uses(facts, PYTORCH) ? " with .split()" : "");
    } else if (objection->demand == FIT_WORKSPACE) {
        advise_on_workspace(cause, facts);
    } else if (objection->value < 0 && !framework_in_use(facts)) {
        add_fix(cause, "Compute %s in 64 bits, and split the work or call %s.", objection->argument,
                starts_with(facts->call.name, "cublas") ? text_format("%s_64 (CUDA 12 and later)", facts->call.name)
                                                        : "the routine's cusolverDnX form");
    } else if (objection->value < 0 || objection->bound == INT32_MAX) {
        add_fix(cause, "Split the work so that each part has fewer than 2^31 elements.");
    } else {
        add_fix(cause, "This routine is for small matrices. Call the one that takes a single matrix on each in turn.");
    }
}

static void advise_on_value(struct cause *cause, const struct facts *facts, const struct objection *objection)
{
    if (objection->value == 0 && objection->bound == 1 &&
        !text_matches(objection->argument, "ld*,*.ld,*work,*AlgoCount,i?"))
        add_fix(cause, "Skip this step when an array or a batch is empty.");
    else if (framework_in_use(facts))
        add_fix(cause,
                "Check this step's shapes and strides, above all for an empty or a broadcast array. If they are right, "
                "the fault is in %s, or in the extension that made the call.",
                framework_in_use(facts));
    else if (objection->demand == AT_LEAST && ends_with(objection->argument, ".ld"))
        add_fix(cause,
                "Correct %s, or set CUBLASLT_MATRIX_LAYOUT_ORDER: a layout is by columns unless it says otherwise.",
                objection->argument);
    else if (objection->demand == AT_LEAST && text_matches(objection->argument, "ld*"))
        add_fix(cause,
                "Pass the distance between two columns as %s. Matrices are stored by columns, so for one that "
                "is stored by rows, swap its two sizes.",
                objection->argument);
    else if (objection->demand == AT_LEAST && text_equal(objection->argument, "m") && objection->bound_names[0])
        add_fix(cause, "This routine takes no matrix that is wider than it is tall. Give it the transpose.");
    else
        add_fix(cause, "Correct %s where the call is made.", objection->argument);
}

/* A library that objects to an argument has asked nothing of the GPU yet, or only asked about a pointer. */
static bool failed_for_another_reason(const struct facts *facts)
{
    return !facts->request || rejects_handle(facts) || failed_with_one_of(facts, status_is_sticky) ||
           failed_with_one_of(facts, status_is_about_capture) ||
           failed_with_one_of(facts, status_means_broken_driver) || failed_with(facts, CUDA_ERROR_OUT_OF_MEMORY) ||
           failed_with(facts, CUDA_ERROR_NO_BINARY_FOR_GPU);
}

static bool find_fitting_objection(const struct facts *facts, struct objection *objection)
{
    if (facts->foreseen)
        return facts->request && check_constraints(facts->request, objection);
    return !failed_for_another_reason(facts) && check_rejection(facts->request, facts->call.status_name, objection);
}

void bad_argument(const struct facts *facts, struct causes *causes)
{
    struct objection objection;

    if (!find_fitting_objection(facts, &objection))
        return;

    bool has_wrapped = objection.kind == SIZE_LIMIT && objection.value < 0;
    enum confidence confidence = objection.enforced && !has_wrapped ? CERTAIN : LIKELY;
    struct cause *cause =
        add_cause(causes, ids[objection.kind], confidence, "%s%s", facts->foreseen ? "the call will be rejected: " : "",
                  complaint(facts, &objection, hedge(confidence)));

    if (objection.bound_names[0] || objection.bound_names[1])
        add_evidence(cause, "bound", "set by %s",
                     objection.bound_names[0] && objection.bound_names[1]
                         ? text_format("%s and %s", objection.bound_names[0], objection.bound_names[1])
                         : objection.bound_names[!objection.bound_names[0]]);
    if (objection.type_count)
        list_types(cause, &objection);
    if (objection.kind == UNSUPPORTED_TYPES)
        advise_on_types(cause, facts, &objection);
    else if (objection.kind == MISALIGNED_OPERAND)
        advise_on_alignment(cause, facts, &objection);
    else if (objection.kind == SIZE_LIMIT)
        advise_on_size(cause, facts, &objection);
    else
        advise_on_value(cause, facts, &objection);
}

static bool launch_was_refused(const struct facts *facts)
{
    EACH (call, facts->inside) {
        if (text_matches(call->name, "cuLaunchKernel*") && call->cuda_status == CUDA_ERROR_INVALID_VALUE)
            return true;
    }
    return false;
}

/* Reports on github.com: NVIDIA/raft/issues/3097, mujocolab/mjlab/issues/732, tensorflow/tensorflow/issues/23473. */
static const char *excess_of(const struct facts *facts, const struct operand *operand)
{
    int element = type_bytes(operand->data_type);
    int64_t side = operand->rows > operand->columns ? operand->rows : operand->columns;

    if (text_matches(operand->name, "*ork*,buffer*") || !operand->bytes || !element)
        return NULL;
    if (launch_was_refused(facts) && operand->batch > MOST_BLOCKS)
        return text_format("a batch of %" PRId64 " is more than one launch can take, which is 65,535", operand->batch);
    if (text_equal(facts->call.name, "cusolverDnXsyevBatched") && operand->batch > INT16_MAX)
        return text_format("the batch has %" PRId64 " matrices, and this routine has failed from about 32,768",
                           operand->batch);
    if (launch_was_refused(facts) && side > LONG_SIDE)
        return text_format("%s has a side of %" PRId64 ", more than one launch can cover", operand->name, side);
    if (operand->bytes / element > INT32_MAX - (operand->columns > 1 ? operand->leading - operand->rows : 0))
        return text_format("%s spans 2^31 elements or more, past what a 32-bit index can reach", operand->name);
    return NULL;
}

void size_suspicion(const struct facts *facts, struct causes *causes)
{
    struct operand operands[MOST_CHECKED_OPERANDS];

    if (facts->foreseen || failed_for_another_reason(facts) ||
        (failed_inside_cuda(facts) && !launch_was_refused(facts)) ||
        !text_matches(facts->call.status_name, "*_EXECUTION_FAILED,*_INTERNAL_ERROR,*_NOT_SUPPORTED,*_INVALID_VALUE"))
        return;
    for (int i = 0, count = check_operands(facts->request, operands); i < count; i++) {
        const char *excess = excess_of(facts, &operands[i]);

        if (excess) {
            struct cause *cause = add_cause(causes, "size-limit", LIKELY, "the call is probably too large: %s", excess);

            add_fix(cause, "Split the %s%s. If the parts succeed, this was the cause.",
                    operands[i].batch > INT16_MAX ? "batch" : "work along its longest dimension",
                    uses(facts, PYTORCH) ? ", as with .split()" : "");
            return;
        }
    }
}
