#include "unit.h"

#include "base/elf.h"

#include <string.h>

struct image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    Elf64_Sym symbols[2];
    char strings[24];
};

/* The count of sections and the index of their names are in the first section, as in a very large file. */
static const struct image whole = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
               .e_shoff = offsetof(struct image, sections),
               .e_shstrndx = SHN_XINDEX},
    .sections = {{.sh_size = 3, .sh_link = 2},
                 {.sh_name = 1,
                  .sh_type = SHT_SYMTAB,
                  .sh_offset = offsetof(struct image, symbols),
                  .sh_size = sizeof whole.symbols,
                  .sh_link = 2,
                  .sh_entsize = sizeof(Elf64_Sym)},
                 {.sh_type = SHT_STRTAB,
                  .sh_offset = offsetof(struct image, strings),
                  .sh_size = sizeof whole.strings}},
    .symbols = {{0}, {.st_name = 9, .st_info = STT_FUNC, .st_value = 100, .st_size = 10}},
    .strings = "\0.symtab\0scale",
};

static void extended_numbering_is_followed(void **state)
{
    struct elf elf = elf_open(&whole, sizeof whole);

    (void)state;
    assert_int_equal(elf_section_named(&elf, ".symtab").sh_type, SHT_SYMTAB);
    assert_int_equal(elf_section_named(&elf, ".debug_line").sh_type, SHT_NULL);
    assert_string_equal(elf_function_at(&elf, 109), "scale");
    assert_null(elf_function_at(&elf, 110));
}

static void what_is_not_whole_is_absent(void **state)
{
    struct image unterminated = whole;
    struct elf elf = elf_open(&unterminated, sizeof unterminated);

    (void)state;
    memset(unterminated.strings, 'x', sizeof unterminated.strings);
    assert_null(elf_function_at(&elf, 100));
    for (size_t size = 0; size < sizeof whole; size++) {
        elf = elf_open(&whole, size);
        assert_null(elf_function_at(&elf, 100));
    }
}

static void only_a_regular_file_is_mapped(void **state)
{
    struct elf elf = elf_map("/proc/self/exe");

    (void)state;
    assert_int_equal(elf_section_named(&elf, ".dynamic").sh_type, SHT_DYNAMIC);
    elf_unmap(&elf);
    assert_null(elf_map("/dev/zero").bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extended_numbering_is_followed),
        cmocka_unit_test(what_is_not_whole_is_absent),
        cmocka_unit_test(only_a_regular_file_is_mapped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
