#include "unit.h"

#include "base/text.h"
#include "checker/plan.h"
#include "requests.h"

static struct operand operand_of(const struct request *request, const char *name)
{
    struct operand operands[MOST_CHECKED_OPERANDS];

    for (int i = 0, count = check_operands(request, operands); i < count; i++) {
        if (text_equal(operands[i].name, name))
            return operands[i];
    }
    fail_msg("no operand is called %s", name);
    return operands[0];
}

static void operands_end_at_their_last_element(void **state)
{
    static const struct {
        const char *function, *settings, *operand;
        int64_t bytes;
    } examples[] = {
        {"cublasSgemm_v2", "m=3 n=5 k=7 lda=10 ldb=7 ldc=3", "A", 4 * (6 * 10 + 3)},
        {"cublasSgemm_v2", "transa=1 m=3 n=5 k=7 lda=10 ldb=7 ldc=3", "A", 4 * (2 * 10 + 7)},
        {"cublasZgemm_v2_64", "transb=2 m=3 n=5 k=7 lda=3 ldb=6 ldc=3", "B", 16 * (6 * 6 + 5)},
        {"cublasSgemm_v2", "m=3 n=5 k=0 lda=3 ldb=1 ldc=3", "A", 0},
        {"cublasSgemm_v2", "m=0 n=5 k=7 lda=1 ldb=7 ldc=1", "B", 0},
        {"cublasHgemmStridedBatched", "m=2 n=2 k=2 lda=2 ldb=2 ldc=2 strideC=100 batchCount=3", "C", 2 * 204},
        {"cublasHgemmStridedBatched", "m=2 n=2 k=2 lda=2 ldb=2 ldc=2 strideC=100 batchCount=3", "A", 2 * 4},
        {"cublasDgemmStridedBatched", "m=2 n=2 k=2 lda=2 ldb=2 ldc=2 strideA=-4 batchCount=3", "A", 8 * 4},
        {"cublasDgemmBatched", "m=2 n=2 k=2 lda=2 ldb=2 ldc=2 batchCount=3", "Aarray", 3 * 8},
        {"cublasGemmEx", "m=4 n=4 k=4 lda=4 ldb=4 ldc=4 Atype=2 Btype=2 computeType=68", "B", 2 * 16},
        {"cublasGemmEx", "m=4 n=4 k=4 lda=4 ldb=4 ldc=4 Atype=2 Btype=2 computeType=68", "C", 4 * 16},
        {"cublasDgemv_v2", "trans=1 m=3 n=5 lda=3 incx=-2 incy=1", "x", 8 * 5},
        {"cublasDgemv_v2", "trans=1 m=3 n=5 lda=3 incx=-2 incy=1", "y", 8 * 5},
        {"cublasSgbmv_v2", "m=4 n=9 kl=1 ku=1 lda=3 incx=1 incy=1", "A", 4 * (3 * 3 + 1)},
        {"cublasSspmv_v2", "n=4 incx=1 incy=1", "AP", 4 * 10},
        {"cublasStrsm_v2", "side=1 m=9 n=2 lda=2 ldb=9", "A", 4 * 4},
        {"cublasStrsm_v2", "diag=1 m=1 n=2 lda=1 ldb=1", "A", 0},
        {"cublasScnrm2_v2", "n=3 incx=1", "x", 8 * 3},
        {"cublasIzamax_v2", "n=3 incx=1", "result", 4},
        {"cublasSaxpy_v2", "n=3 incx=0 incy=1", "x", 4},
        {"cublasSgeam", "m=3 n=3 lda=3 ldb=3 ldc=3 B=0", "B", 0},
        {"cublasSgetrfBatched", "n=3 lda=3 batchSize=5", "P", 4 * 15},
        {"cublasSgemm_v2_64", "m=0x4000000000 n=0x4000000000 k=1 lda=0x4000000000 ldb=1 ldc=0x4000000000", "C",
         INT64_MAX},
        {"cusolverDnZheevd", "n=6 lda=6 lwork=10", "W", 8 * 6},
        {"cusolverDnZheevd", "n=6 lda=6 lwork=10", "work", 16 * 10},
        {"cusolverDnXgetrf", "m=6 n=4 lda=6", "ipiv", 8 * 4},
        {"cusolverDnSgetrf", "m=6 n=4 lda=6 devIpiv=0", "devIpiv", 0},
        {"cusolverDnSgesvd", "jobu=78 jobvt=83 m=6 n=4 lda=6 ldu=6 ldvt=4 lwork=1", "U", 0},
        {"cusolverDnSgesvd", "jobu=78 jobvt=83 m=6 n=4 lda=6 ldu=6 ldvt=4 lwork=1", "VT", 4 * 16},
        {"cusolverDnSsyevjBatched", "n=2 lda=3 batchSize=4 lwork=1", "A", 4 * (3 * 6 + 5)},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(examples); i++) {
        struct request request = request_of(examples[i].function, examples[i].settings);
        int64_t bytes = operand_of(&request, examples[i].operand).bytes;

        if (bytes != examples[i].bytes)
            fail_msg("%s of %s %s has %ld bytes", examples[i].operand, examples[i].function, examples[i].settings,
                     bytes);
    }
}

static void scalars_follow_the_pointer_mode(void **state)
{
    struct request request = request_of("cublasSscal_v2", "n=3 incx=1");

    (void)state;
    assert_int_equal(operand_of(&request, "alpha").side, SIDE_EITHER);
    request.pointer_mode = CUBLAS_POINTER_MODE_HOST;
    assert_int_equal(operand_of(&request, "alpha").side, SIDE_HOST);
    assert_int_equal(operand_of(&request, "x").side, SIDE_DEVICE);
    request.pointer_mode = CUBLAS_POINTER_MODE_DEVICE;
    assert_int_equal(operand_of(&request, "alpha").side, SIDE_DEVICE);
}

static void a_solver_says_which_triangle_it_reads(void **state)
{
    struct request request = request_of("cusolverDnXpotrf", "uplo=1 n=5 lda=8 dataTypeA=1 computeType=1");
    struct operand input = operand_of(&request, "A");

    (void)state;
    assert_int_equal(input.use, USE_SOLVER_INPUT);
    assert_int_equal(input.triangle, TRIANGLE_UPPER);
    assert_int_equal(input.data_type, CUDA_R_64F);
    assert_int_equal(input.rows, 5);
    assert_int_equal(input.leading, 8);
    assert_int_equal(operand_of(&request, "bufferOnHost").side, SIDE_HOST);
}

static void infos_are_counted_and_placed(void **state)
{
    struct request each = request_of("cusolverDnSpotrfBatched", "n=2 lda=2 batchSize=7");
    struct request single = request_of("cusolverDnSpotrsBatched", "n=2 nrhs=1 lda=2 ldb=2 batchSize=7");
    struct request on_host = request_of("cublasSgetrsBatched", "n=2 nrhs=1 lda=2 ldb=2 batchSize=7");

    (void)state;
    assert_int_equal(operand_of(&each, "infoArray").use, USE_INFO);
    assert_int_equal(operand_of(&each, "infoArray").bytes, 7 * sizeof(int));
    assert_int_equal(operand_of(&single, "d_info").bytes, sizeof(int));
    assert_int_equal(operand_of(&on_host, "info").use, USE_DATA);
    assert_int_equal(operand_of(&on_host, "info").side, SIDE_HOST);
}

static void a_query_or_a_bad_call_has_no_operands(void **state)
{
    struct request query = request_of("cusolverDnSgeqrf_bufferSize", "m=3 n=3 lda=3");
    struct request bad = request_of("cublasSgemm_v2", "m=3 n=3 k=3 lda=2 ldb=3 ldc=3");
    struct operand operands[MOST_CHECKED_OPERANDS];

    (void)state;
    assert_int_equal(check_operands(&query, operands), 0);
    assert_int_equal(check_operands(&bad, operands), 0);
}

static void narrow_words_lose_their_upper_bits(void **state)
{
    uint64_t words[64] = {[1] = 0xdead0000fffffffe, [2] = 0xdead000000001000};
    struct request request;

    (void)state;
    request_from_words(&request, FUNCTION_cublasSscal_v2_0, plan_in_arena(FUNCTION_cublasSscal_v2_0), words);
    assert_int_equal(request.values[1], -2);
    assert_int_equal(request.values[2], words[2]);
}

/* A misspelt name in a row would silently drop its operand. */
static void every_plan_has_room_and_every_leading_dimension_a_matrix(void **state)
{
    (void)state;
    for (enum function function = NO_FUNCTION + 1; function < FUNCTION_COUNT; function++) {
        const struct plan *plan = plan_in_arena(function);
        struct signature signature;

        if (!plan || plan->is_matmul)
            continue;
        assert_true(plan->constraint_count < MOST_CONSTRAINTS && plan->shape_count < MOST_CHECKED_OPERANDS);
        api_signature(function, &signature);
        for (int i = 0; i < signature.count; i++) {
            bool is_used = !text_matches(signature.parameters[i].name, "ld*,incx,incy,stride*");

            for (int shape = 0; shape < plan->shape_count; shape++)
                is_used |= plan->shapes[shape].step == i || plan->shapes[shape].stride == i;
            if (!is_used && !ends_with(api_name(function), "laswp"))
                fail_msg("no operand of %s has %s", api_name(function), signature.parameters[i].name);
        }
    }
}

static void other_interfaces_are_not_known(void **state)
{
    (void)state;
    assert_false(check_knows(FUNCTION_cublasSgemm_0));
    assert_false(check_knows(FUNCTION_cublasXtSgemm_0));
    assert_false(check_knows(FUNCTION_cublasSgemmGroupedBatched_0));
    assert_false(check_knows(FUNCTION_cuInit_0));
    assert_false(check_knows(NO_FUNCTION));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_end_at_their_last_element),
        cmocka_unit_test(scalars_follow_the_pointer_mode),
        cmocka_unit_test(a_solver_says_which_triangle_it_reads),
        cmocka_unit_test(infos_are_counted_and_placed),
        cmocka_unit_test(a_query_or_a_bad_call_has_no_operands),
        cmocka_unit_test(narrow_words_lose_their_upper_bits),
        cmocka_unit_test(every_plan_has_room_and_every_leading_dimension_a_matrix),
        cmocka_unit_test(other_interfaces_are_not_known),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
