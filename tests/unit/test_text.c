#include "unit.h"

#include "base/text.h"
#include "causes/common/names.h"

static void bytes_have_a_decimal_only_where_it_tells(void **state)
{
    (void)state;
    assert_string_equal(text_bytes(0), "0 bytes");
    assert_string_equal(text_bytes(KIB - 1), "1023 bytes");
    assert_string_equal(text_bytes(2 * MIB), "2 MiB");
    assert_string_equal(text_bytes(81559 * MIB), "79.6 GiB");
    assert_string_equal(text_bytes(500 * MIB + MIB / 4), "500 MiB");
    assert_string_equal(text_bytes(KIB * GIB), "1 TiB");
    assert_string_equal(text_bytes(INT64_MAX), "8 EiB");
}

static void globs_match_whole_names(void **state)
{
    (void)state;
    assert_true(text_matches("cublasSgemm_v2", "cuMem*,cublas*gemm*"));
    assert_true(text_matches("aab", "*ab"));
    assert_true(text_matches("cusolverDnCreate", "cusolver??Create"));
    assert_false(text_matches("cusolverDnCreateParams", "cusolver??Create"));
    assert_false(text_matches("cuInit", "cuInit?,Init"));
    assert_false(text_matches("cuInit", ""));
}

static void bad_bytes_are_spelled_out_and_good_ones_kept(void **state)
{
    (void)state;
    assert_string_equal(text_valid("caf\xc3\xa9 \xf0\x9f\x98\x80\n"), "caf\xc3\xa9 \xf0\x9f\x98\x80\n");
    assert_string_equal(text_valid("caf\xe9"), "caf\\xe9");
    assert_string_equal(text_valid("\xc0\xaf"), "\\xc0\\xaf");
    assert_string_equal(text_valid("\xed\xa0\x80"), "\\xed\\xa0\\x80");
    assert_string_equal(text_printable("\033[2J\n\xc2\x9b"), "\\x1b[2J\\x0a\\xc2\\x9b");
    assert_string_equal(text_printable("\u05d0\u200f\u2028"), "\u05d0\\xe2\\x80\\x8f\\xe2\\x80\\xa8");
}

static void mangled_names_lose_their_templates_and_parameters(void **state)
{
    (void)state;
    assert_string_equal(symbol_for_people("_Z12scatter_rowsPfm"), "scatter_rows");
    assert_string_equal(symbol_for_people("_ZL4blasv"), "blas");
    assert_string_equal(symbol_for_people("_ZN2at6native12_GLOBAL__N_16gatherIfljLi2EEEvPf"), "at::native::gather");
    assert_string_equal(symbol_for_people("_Z4copy5Range"), "copy");
    assert_string_equal(symbol_for_people("sm90_xmma_gemm"), "sm90_xmma_gemm");
    assert_string_equal(symbol_for_people("_ZN2at99cut"), "_ZN2at99cut");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_have_a_decimal_only_where_it_tells),
        cmocka_unit_test(globs_match_whole_names),
        cmocka_unit_test(bad_bytes_are_spelled_out_and_good_ones_kept),
        cmocka_unit_test(mangled_names_lose_their_templates_and_parameters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
