#include "unit.h"

#include "base/demangle.h"
#include "base/text.h"
#include "causes/common/names.h"

#include <signal.h>
#include <string.h>

#define GELU                                                                                                     \
    "_ZN2at6native29vectorized_elementwise_kernelILi4EZZZNS0_18GeluCUDAKernelImplERNS_18TensorIteratorBaseENS0_" \
    "8GeluType"                                                                                                  \
    "EENKUlvE0_clEvENKUlvE0_clEvEUlfE_St5arrayIPcLm2EEEEviT0_T1_"

static void kernels_keep_the_arguments_that_tell_them_apart(void **state)
{
    (void)state;
    assert_string_equal(kernel_for_people("_Z5scaleIfLi128EEvPT_"), "scale<float, 128>");
    assert_string_equal(kernel_for_people(GELU),
                        "at::native::vectorized_elementwise_kernel<4, GeluCUDAKernelImpl, float, array, ...>");
    assert_string_equal(
        kernel_for_people("_ZN7cutlass7Kernel2I43cutlass_80_simt_sgemm_128x128_8x4_nn_align1EEvNT_6ParamsE"),
        "cutlass::Kernel2<cutlass_80_simt_sgemm_128x128_8x4_nn_align1>");
}

static void host_functions_stay_short(void **state)
{
    (void)state;
    assert_string_equal(symbol_for_people("_ZNSt6vectorIiSaIiEE9push_backERKi"), "std::vector::push_back");
    assert_string_equal(symbol_for_people("_ZZ4mainENKUlvE_clEv"), "main::{lambda#1}::operator()");
    assert_string_equal(symbol_for_people("_ZN3LoglsEi"), "Log::operator<<");
    assert_string_equal(symbol_for_people("_Z4nameB5cxx11v"), "name");
}

static void a_name_that_is_cut_keeps_its_function(void **state)
{
    (void)state;
    for (size_t length = strlen("_ZN2at6native29vectorized_elementwise_kernel"); length < strlen(GELU); length++)
        assert_string_equal(symbol_for_people(text_slice(GELU, length)), "at::native::vectorized_elementwise_kernel");
    assert_string_equal(kernel_for_people("_Z5scaleIfLi12"), "scale<float, ...>");
    assert_string_equal(kernel_for_people("_Z5scaleIf4Hal"), "scale<float, ...>");
}

static const char *repeated(const char *start, const char *part, int count, const char *end)
{
    while (count--)
        start = text_format("%s%s", start, part);
    return text_format("%s%s", start, end);
}

/* Each type has the one before it twice, so the last has 2^33 parts. */
static const char *doubling(const char *start, const char *end)
{
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWX"; *digit; digit++)
        start = text_format("%sS0_IS%c_S%c_E", start, *digit, *digit);
    return text_format("%s%s", start, end);
}

static const char *symbol_in_handler;
static const char *name_from_handler;

static void name_in_handler(int number)
{
    (void)number;
    name_from_handler = demangle(symbol_in_handler).name;
}

static void hostile_names_end_on_a_small_signal_stack(void **state)
{
    static char stack[128 * KIB];
    const size_t unused = sizeof stack - 16 * KIB;
    const char *symbols[] = {
        repeated("_Z1fI", "P", 4000, "iE"),
        repeated("_Z1fI", "1aI", 1300, ""),
        repeated("_Z1fI", "1aIERT_", 580, "E"),
        repeated("_Z", "Z", 5000, ""),
        doubling("_Z1fI1aIiE", "E"),
        doubling("_Z1fIDp1aI1bIiE", "EE"),
        (GELU),
    };

    (void)state;
    sigaltstack(&(stack_t){.ss_sp = stack + unused, .ss_size = sizeof stack - unused}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = name_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    for (size_t i = 0; i < COUNT(symbols); i++) {
        symbol_in_handler = symbols[i];
        raise(SIGUSR1);
        assert_in_range(strlen(kernel_for_people(symbols[i])), 1, 83);
    }
    assert_non_null(strstr(name_from_handler, "GeluCUDAKernelImpl"));
    for (size_t i = 0; i < unused; i++)
        assert_int_equal(stack[i], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_keep_the_arguments_that_tell_them_apart),
        cmocka_unit_test(host_functions_stay_short),
        cmocka_unit_test(a_name_that_is_cut_keeps_its_function),
        cmocka_unit_test(hostile_names_end_on_a_small_signal_stack),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
