#include "unit.h"

#include "cuda/abi.h"
#include "cuda/libraries.h"
#include "cuda/roles.h"
#include "cuda/statuses.h"

static enum function find(const char *symbol)
{
    bool per_thread;

    return api_find(symbol, &per_thread);
}

static void every_row_is_found_by_its_name_and_fits_the_thunk(void **state)
{
    struct signature signature;

    (void)state;
    for (enum function function = NO_FUNCTION + 1; function < FUNCTION_COUNT; function++) {
        assert_string_equal(api_name(find(api_name(function))), api_name(function));
        api_signature(function, &signature);
        assert_in_range(signature.count, 0, MOST_PARAMETERS);
        assert_in_range(signature.stack_words, 0, GENEROUS_STACK_WORDS);
    }
}

static void only_exact_names_are_found(void **state)
{
    bool per_thread;

    (void)state;
    assert_int_equal(find("cublasSgem"), NO_FUNCTION);
    assert_int_equal(find("cublasSgemm_v9"), NO_FUNCTION);
    assert_int_equal(find(""), NO_FUNCTION);
    assert_int_equal(api_find("cuMemcpyHtoD_v2_ptds", &per_thread), find("cuMemcpyHtoD_v2"));
    assert_true(per_thread);
    assert_int_equal(api_library(find("cublasLtMatmul")), LIBRARY_CUBLASLT);
    assert_int_equal(api_library(find("__cudaLaunchKernel")), LIBRARY_RUNTIME);
}

static void the_version_picks_the_procedure(void **state)
{
    (void)state;
    assert_int_equal(api_procedure("cuCtxGetDevice", 12090), find("cuCtxGetDevice"));
    assert_int_equal(api_procedure("cuCtxGetDevice", 13000), find("cuCtxGetDevice_v2"));
    assert_int_equal(api_procedure("cuMemAlloc", 3020), find("cuMemAlloc_v2"));
    assert_int_equal(api_procedure("cuLaunchKernelEx", 11000), NO_FUNCTION);
    assert_int_equal(api_procedure("cuNothing", 13000), NO_FUNCTION);
}

/* How many of each role's operands a function can't do without. */
static int operands_needed(enum role role)
{
    switch (role) {
    case ROLE_GIVES_PROCEDURE:
    case ROLE_ALLOCATES_ROWS:
    case ROLE_ALLOCATES_PHYSICAL:
    case ROLE_MAPS:
        return 3;
    case ROLE_REQUESTS_MEMORY:
    case ROLE_ALLOCATES:
    case ROLE_ALLOCATES_MANAGED:
    case ROLE_ALLOCATES_PINNED:
    case ROLE_UNMAPS:
    case ROLE_NAMES_KERNEL:
    case ROLE_ALIASES_KERNEL:
    case ROLE_LAUNCHES_WITH:
    case ROLE_LAUNCHES_GRAPH:
    case ROLE_SETS_STREAM:
    case ROLE_SETS_POINTER_MODE:
        return 2;
    case ROLE_TAKES_ALGORITHM:
    case ROLE_CHOOSES_DEVICE:
    case ROLE_DESTROYS_CONTEXT:
    case ROLE_FREES:
    case ROLE_RELEASES_PHYSICAL:
    case ROLE_LAUNCHES:
    case ROLE_CREATES_STREAM:
    case ROLE_DESTROYS_HANDLE:
    case ROLE_DESTROYS_STREAM:
    case ROLE_BEGINS_CAPTURE:
    case ROLE_ENDS_CAPTURE:
        return 1;
    default:
        return 0;
    }
}

static void every_role_finds_its_operands_in_the_tables(void **state)
{
    (void)state;
    for (enum function function = NO_FUNCTION + 1; function < FUNCTION_COUNT; function++) {
        struct meaning meaning = meaning_of(function);

        for (int i = 0; i < operands_needed(meaning.role); i++) {
            if (meaning.operands[i] == NO_OPERAND)
                fail_msg("%s lacks operand %d", api_name(function), i);
        }
    }
}

static void a_number_has_a_name_only_within_its_enum(void **state)
{
    (void)state;
    assert_string_equal(api_value_name(ENUM_CUresult, 3), "CUDA_ERROR_NOT_INITIALIZED");
    assert_string_equal(api_value_name(ENUM_cublasStatus, 3), "CUBLAS_STATUS_ALLOC_FAILED");
    assert_string_equal(api_value_name(ENUM_cublasOperation, 2), "CUBLAS_OP_C");
    assert_null(api_value_name(ENUM_cublasStatus, 2));
    assert_int_equal(status_from_old_runtime(34), cudaErrorNotReady);
    assert_int_equal(status_from_old_runtime(77), cudaErrorIllegalAddress);
}

static void the_sticky_errors_are_those_that_poison_a_context(void **state)
{
    (void)state;
    for (int status = -1; status < 1000; status++) {
        bool sticky = status == 226 || status == 700 || status == 702 || status == 710 ||
                      (status >= 714 && status <= 719) || status == 721 || status == 810 || status == 911;

        assert_int_equal(status_is_sticky(status), sticky);
    }
}

static void libraries_are_known_under_their_installed_names(void **state)
{
    (void)state;
    assert_true(is_library("/opt/lib/libcudart-80664282.so.10.2", LIBRARY_RUNTIME));
    assert_false(is_library("libcudart.so.12", LIBRARY_DRIVER));
    assert_false(is_library("libcublasLt.so.12", LIBRARY_CUBLAS));
    assert_true(is_cuda_library("libcudnn_ops.so.9"));
    assert_false(is_cuda_library("libnccl-net.so"));
    assert_false(is_cuda_library("libcublas.a"));
    assert_false(is_cuda_library("libcurl.so.4"));
    assert_int_equal(library_major("/a.so.9/libcublas.so.12.8"), 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_is_found_by_its_name_and_fits_the_thunk),
        cmocka_unit_test(only_exact_names_are_found),
        cmocka_unit_test(the_version_picks_the_procedure),
        cmocka_unit_test(every_role_finds_its_operands_in_the_tables),
        cmocka_unit_test(a_number_has_a_name_only_within_its_enum),
        cmocka_unit_test(the_sticky_errors_are_those_that_poison_a_context),
        cmocka_unit_test(libraries_are_known_under_their_installed_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
