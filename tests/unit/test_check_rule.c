#include "unit.h"

#include "base/arena.h"
#include "base/text.h"
#include "causes/causes.h"
#include "causes/diagnose.h"
#include "requests.h"

/* A failure gives only the members that it needs. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define SHORT_LDA "m=512 n=512 k=512 lda=256 ldb=512 ldc=512"

struct failure {
    const char *function;
    const char *settings;
    const char *status; /* NULL before the call */
    int inner_status;
    bool in_pytorch;
};

static void describe_failure(struct snapshot *snapshot, struct failure failure)
{
    struct request request = request_of(failure.function, failure.settings);
    struct call_record *call = call_record_init(&snapshot_init(snapshot)->call);
    struct signature signature;

    snapshot->occasion = failure.status ? OCCASION_CALL : OCCASION_CHECK;
    handle_info_init(&snapshot->handle);
    call->function = failure.function;
    call->status_name = failure.status ? failure.status : "";
    api_signature(request.function, &signature);
    for (int i = 0; i < signature.count; i++)
        *APPEND(call_argument, call->arguments) =
            (struct call_argument){signature.parameters[i].name, SIGNED_VALUE(request.values[i])};
    if (failure.inner_status) {
        struct call_record *inner = APPEND(call_record, snapshot->inside);

        inner->function = "cuLaunchKernel";
        inner->library = "driver";
        inner->status = KNOWN_INTEGER(failure.inner_status);
    }
    if (failure.in_pytorch)
        APPEND(framework_info, snapshot->frameworks)->name = pytorch_framework.name;
}

/* Every line of the causes that the rules find, with a bar after each. */
static const char *judged_by(rule *const *rules, struct failure failure)
{
    struct snapshot snapshot;
    struct diagnosis_list found = {0};
    const char *text = "";

    describe_failure(&snapshot, failure);
    for (; *rules; rules++)
        try_suspicion(*rules, &snapshot, &found);
    EACH (diagnosis, found) {
        text = text_format("%s%s|%s|", text, diagnosis->id, diagnosis->summary);
        EACH (line, diagnosis->evidence)
            text = text_format("%s%s: %s|", text, line->label, line->text);
        EACH (fix, diagnosis->fix)
            text = text_format("%s%s|", text, *fix);
    }
    return text;
}

static rule *const argument_rules[] = {invalid_argument, size_limit, misaligned_operand, unsupported_types, NULL};
static rule *const size_rules[] = {suspicious_size, NULL};

#define ARGUMENT(...) judged_by(argument_rules, (struct failure){.function = __VA_ARGS__})
#define SIZE(...) judged_by(size_rules, (struct failure){.function = __VA_ARGS__})

static void assert_starts(const char *text, const char *start)
{
    assert_string_equal(text_slice(text, strnlen(text, strlen(start))), start);
}

static void a_short_leading_dimension_is_given_with_its_bound(void **state)
{
    (void)state;
    assert_starts(ARGUMENT("cublasSgemm_v2", SHORT_LDA, "CUBLAS_STATUS_INVALID_VALUE"),
                  "invalid-argument|lda is 256, and must be at least 512|bound: set by m and transa|Pass the distance");
    assert_starts(ARGUMENT("cublasSgemm_v2", SHORT_LDA, NULL),
                  "invalid-argument|the call will be rejected: lda is 256");
}

static void a_status_that_does_not_fit_is_left_to_other_rules(void **state)
{
    (void)state;
    assert_string_equal(ARGUMENT("cublasSgemm_v2", SHORT_LDA, "CUBLAS_STATUS_NOT_INITIALIZED"), "");
    assert_string_equal(ARGUMENT("cublasSgemm_v2", SHORT_LDA, "CUBLAS_STATUS_ALLOC_FAILED"), "");
    assert_string_equal(ARGUMENT("cublasSgemm_v2", SHORT_LDA, "CUBLAS_STATUS_INVALID_VALUE", CUDA_ERROR_ASSERT), "");
    assert_string_equal(ARGUMENT("cublasSgemm_v2", SHORT_LDA " lda=512", "CUBLAS_STATUS_INVALID_VALUE"), "");
}

static void a_lax_constraint_explains_but_does_not_foresee(void **state)
{
    (void)state;
    assert_string_equal(ARGUMENT("cusolverDnSgeqrf_bufferSize", "m=9 n=9 lda=8", NULL), "");
    assert_starts(ARGUMENT("cusolverDnSgeqrf_bufferSize", "m=9 n=9 lda=8", "CUSOLVER_STATUS_INVALID_VALUE"),
                  "invalid-argument|lda is 8, and probably must be at least 9|");
}

static void values_are_listed_by_name(void **state)
{
    (void)state;
    assert_starts(ARGUMENT("cublasSgemm_v2", "transa=78 m=1 n=1 k=1 lda=1 ldb=1 ldc=1", "CUBLAS_STATUS_INVALID_VALUE"),
                  "invalid-argument|transa is 78, and must be CUBLAS_OP_N, CUBLAS_OP_T or CUBLAS_OP_C|");
    assert_starts(ARGUMENT("cusolverDnSgesvd", "jobu=86 jobvt=78 m=1 n=1 lda=1 ldu=1 ldvt=1 lwork=9",
                           "CUSOLVER_STATUS_INVALID_VALUE"),
                  "invalid-argument|jobu is 'V', and probably must be 'A', 'N', 'O' or 'S'|");
}

static void mixed_types_get_the_nearest_that_work(void **state)
{
    (void)state;
    assert_string_equal(
        ARGUMENT("cublasGemmEx", SHORT_LDA " lda=512 Atype=2 computeType=68", "CUBLAS_STATUS_NOT_SUPPORTED", 0, true),
        "unsupported-types|"
        "Btype is CUDA_R_32F, which is not supported with the other types; CUDA_R_16F would be|"
        "given: Atype=CUDA_R_16F, Btype=CUDA_R_32F, Ctype=CUDA_R_32F, computeType=CUBLAS_COMPUTE_32F|"
        "nearest: the same with Btype=CUDA_R_16F|"
        "Convert the operands with .to(dtype), so that their types are those of the nearest combination.|");
}

static void bytes_need_a_multiple_of_four(void **state)
{
    const char *text = ARGUMENT("cublasGemmEx",
                                "transa=1 m=8 n=8 k=8 lda=9 ldb=8 ldc=8 Atype=3 Btype=3 Ctype=10 "
                                "computeType=72",
                                "CUBLAS_STATUS_NOT_SUPPORTED");

    (void)state;
    assert_true(text_matches(text, "misaligned-operand|lda is 9*must be a multiple of 4|*"));
}

static void a_very_negative_size_has_overflowed(void **state)
{
    (void)state;
    assert_string_equal(ARGUMENT("cublasSgemm_v2", "m=-2000000000", "CUBLAS_STATUS_INVALID_VALUE"),
                        "size-limit|m is -2000000000, which is probably a size that overflowed 32 bits|"
                        "Compute m in 64 bits, and split the work or call cublasSgemm_64 (CUDA 12 and later).|");
    assert_starts(ARGUMENT("cublasSgemm_v2", "m=-1", "CUBLAS_STATUS_INVALID_VALUE"), "invalid-argument|m is -1");
}

static void only_a_large_query_overflows_its_workspace(void **state)
{
    const char *status = "CUSOLVER_STATUS_INVALID_VALUE";

    (void)state;
    assert_true(text_matches(ARGUMENT("cusolverDnDsyevd_bufferSize", "n=32768 lda=32768", status),
                             "size-limit|n is 32768*|limit: n = 23*|Use cusolverDnXsyevd*"));
    assert_true(text_matches(ARGUMENT("cusolverDnXsyevBatched_bufferSize", "n=3 lda=3 batchSize=210000", status),
                             "size-limit|batchSize is 210000*|Split the batch*"));
    assert_string_equal(ARGUMENT("cusolverDnDsyevd_bufferSize", "n=3000 lda=3000", status), "");
    assert_string_equal(ARGUMENT("cusolverDnDsyevd_bufferSize", "n=32768 lda=32768", NULL), "");
}

static void an_operand_past_32_bits_is_suspect_if_nothing_else_is(void **state)
{
    const char *large = "m=65536 n=32768 k=1 lda=65536 ldb=1 ldc=65536";
    const char *status = "CUBLAS_STATUS_EXECUTION_FAILED";

    (void)state;
    assert_starts(SIZE("cublasSgemm_v2", large, status), "size-limit|the call is probably too large: C spans 2^31");
    assert_string_equal(SIZE("cublasSgemm_v2", "m=65536 n=32767 k=1 lda=65536 ldb=1 ldc=65536", status), "");
    assert_string_equal(SIZE("cublasSgemm_v2", large, status, CUDA_ERROR_ILLEGAL_ADDRESS), "");
    assert_string_equal(SIZE("cublasSgemm_v2", large, status, CUDA_ERROR_INVALID_HANDLE), "");
}

static void a_large_batch_is_suspect_only_if_a_launch_was_refused(void **state)
{
    const char *batch = "m=2 n=2 k=2 lda=2 ldb=2 ldc=2 batchCount=70000";
    const char *status = "CUBLAS_STATUS_EXECUTION_FAILED";

    (void)state;
    assert_starts(SIZE("cublasSgemmBatched", batch, status, CUDA_ERROR_INVALID_VALUE), "size-limit|");
    assert_string_equal(SIZE("cublasSgemmBatched", batch, status), "");
}

static void a_batch_of_eigenproblems_has_a_lower_limit(void **state)
{
    const char *status = "CUSOLVER_STATUS_INTERNAL_ERROR";

    (void)state;
    assert_starts(SIZE("cusolverDnXsyevBatched", "n=3 lda=3 batchSize=210000", status),
                  "size-limit|the call is probably too large: the batch has 210000 matrices");
    assert_string_equal(SIZE("cusolverDnXsyevBatched", "n=3 lda=3 batchSize=21000", status), "");
}

static void an_empty_call_is_blamed_only_if_it_fails(void **state)
{
    const char *empty = "n=3 lda=3 batchSize=0";

    (void)state;
    assert_string_equal(ARGUMENT("cusolverDnSpotrfBatched", empty, "CUSOLVER_STATUS_INVALID_VALUE"),
                        "invalid-argument|batchSize is 0, and probably must be at least 1|Skip this step when an array "
                        "or a batch is empty.|");
    assert_string_equal(ARGUMENT("cusolverDnSpotrfBatched", empty, "CUSOLVER_STATUS_SUCCESS"), "");
    assert_string_equal(ARGUMENT("cusolverDnSpotrfBatched", empty, NULL), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_leading_dimension_is_given_with_its_bound),
        cmocka_unit_test(a_status_that_does_not_fit_is_left_to_other_rules),
        cmocka_unit_test(a_lax_constraint_explains_but_does_not_foresee),
        cmocka_unit_test(values_are_listed_by_name),
        cmocka_unit_test(mixed_types_get_the_nearest_that_work),
        cmocka_unit_test(bytes_need_a_multiple_of_four),
        cmocka_unit_test(a_very_negative_size_has_overflowed),
        cmocka_unit_test(only_a_large_query_overflows_its_workspace),
        cmocka_unit_test(an_operand_past_32_bits_is_suspect_if_nothing_else_is),
        cmocka_unit_test(a_large_batch_is_suspect_only_if_a_launch_was_refused),
        cmocka_unit_test(a_batch_of_eigenproblems_has_a_lower_limit),
        cmocka_unit_test(an_empty_call_is_blamed_only_if_it_fails),
    };

    arena_open();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
