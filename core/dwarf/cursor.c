#include "dwarf/cursor.h"

#include <string.h>

enum {
    /* Each inlined call in a cubin takes another pass over its function's lines. */
    MOST_PASSES = 128,
    LARGEST_BUDGET = 256 * MIB,
    DW_FORM_indirect = 0x16,
    DW_FORM_GNU_ref_alt = 0x1f20,
    DW_FORM_GNU_strp_alt = 0x1f21,
    DW_FORM_GNU_addr_index = 0x1f01,
    DW_FORM_GNU_str_index = 0x1f02,
};

/* A form's size, where it is not a number of bytes. */
enum {
    LEB128 = 9,
    OFFSET_SIZED,
    ADDRESS_SIZED,
    EMPTY,
    SIXTEEN_BYTES,
    TERMINATED,
};

enum target {
    ITSELF,
    BLOCK,
    IN_STRINGS,
    IN_LINE_STRINGS
};

static const struct form {
    uint8_t size;
    uint8_t kind;
    uint8_t target;
} forms[] = {
    [0x01] = {ADDRESS_SIZED, VALUE_ADDRESS, ITSELF},          /* addr */
    [0x03] = {2, VALUE_ABSENT, BLOCK},                        /* block2 */
    [0x04] = {4, VALUE_ABSENT, BLOCK},                        /* block4 */
    [0x05] = {2, VALUE_NUMBER, ITSELF},                       /* data2 */
    [0x06] = {4, VALUE_NUMBER, ITSELF},                       /* data4 */
    [0x07] = {8, VALUE_NUMBER, ITSELF},                       /* data8 */
    [0x08] = {TERMINATED, VALUE_STRING, ITSELF},              /* string */
    [0x09] = {LEB128, VALUE_ABSENT, BLOCK},                   /* block */
    [0x0a] = {1, VALUE_ABSENT, BLOCK},                        /* block1 */
    [0x0b] = {1, VALUE_NUMBER, ITSELF},                       /* data1 */
    [0x0c] = {1, VALUE_NUMBER, ITSELF},                       /* flag */
    [0x0d] = {LEB128, VALUE_NUMBER, ITSELF},                  /* sdata, which is never negative where we use it */
    [0x0e] = {OFFSET_SIZED, VALUE_STRING, IN_STRINGS},        /* strp */
    [0x0f] = {LEB128, VALUE_NUMBER, ITSELF},                  /* udata */
    [0x10] = {OFFSET_SIZED, VALUE_SECTION_REFERENCE, ITSELF}, /* ref_addr */
    [0x11] = {1, VALUE_UNIT_REFERENCE, ITSELF},               /* ref1 */
    [0x12] = {2, VALUE_UNIT_REFERENCE, ITSELF},               /* ref2 */
    [0x13] = {4, VALUE_UNIT_REFERENCE, ITSELF},               /* ref4 */
    [0x14] = {8, VALUE_UNIT_REFERENCE, ITSELF},               /* ref8 */
    [0x15] = {LEB128, VALUE_UNIT_REFERENCE, ITSELF},          /* ref_udata */
    [0x17] = {OFFSET_SIZED, VALUE_NUMBER, ITSELF},            /* sec_offset */
    [0x18] = {LEB128, VALUE_ABSENT, BLOCK},                   /* exprloc */
    [0x19] = {EMPTY, VALUE_ABSENT, ITSELF},                   /* flag_present */
    [0x1a] = {LEB128, VALUE_STRING_INDEX, ITSELF},            /* strx */
    [0x1b] = {LEB128, VALUE_ADDRESS_INDEX, ITSELF},           /* addrx */
    [0x1c] = {4, VALUE_ABSENT, ITSELF},                       /* ref_sup4 */
    [0x1d] = {OFFSET_SIZED, VALUE_ABSENT, ITSELF},            /* strp_sup */
    [0x1e] = {SIXTEEN_BYTES, VALUE_ABSENT, ITSELF},           /* data16 */
    [0x1f] = {OFFSET_SIZED, VALUE_STRING, IN_LINE_STRINGS},   /* line_strp */
    [0x20] = {8, VALUE_ABSENT, ITSELF},                       /* ref_sig8 */
    [0x22] = {LEB128, VALUE_ABSENT, ITSELF},                  /* loclistx */
    [0x23] = {LEB128, VALUE_RANGE_LIST_INDEX, ITSELF},        /* rnglistx */
    [0x24] = {8, VALUE_ABSENT, ITSELF},                       /* ref_sup8 */
    [0x25] = {1, VALUE_STRING_INDEX, ITSELF},                 /* strx1 */
    [0x26] = {2, VALUE_STRING_INDEX, ITSELF},                 /* strx2 */
    [0x27] = {3, VALUE_STRING_INDEX, ITSELF},                 /* strx3 */
    [0x28] = {4, VALUE_STRING_INDEX, ITSELF},                 /* strx4 */
    [0x29] = {1, VALUE_ADDRESS_INDEX, ITSELF},                /* addrx1 */
    [0x2a] = {2, VALUE_ADDRESS_INDEX, ITSELF},                /* addrx2 */
    [0x2b] = {3, VALUE_ADDRESS_INDEX, ITSELF},                /* addrx3 */
    [0x2c] = {4, VALUE_ADDRESS_INDEX, ITSELF},                /* addrx4 */
};

static Elf64_Shdr open_section(struct dwarf *dwarf, const char *name)
{
    Elf64_Shdr section = elf_section_named(dwarf->elf, name);

    if (section.sh_flags & SHF_COMPRESSED)
        return (Elf64_Shdr){0};
    dwarf->budget += MOST_PASSES * (int64_t)section.sh_size;
    return section;
}

void dwarf_open(struct dwarf *dwarf, const struct elf *elf)
{
    dwarf->elf = elf;
    dwarf->budget = 0;
    dwarf->info = open_section(dwarf, ".debug_info");
    dwarf->abbreviations = open_section(dwarf, ".debug_abbrev");
    dwarf->lines = open_section(dwarf, ".debug_line");
    dwarf->strings = open_section(dwarf, ".debug_str");
    dwarf->line_strings = open_section(dwarf, ".debug_line_str");
    dwarf->string_offsets = open_section(dwarf, ".debug_str_offsets");
    dwarf->addresses = open_section(dwarf, ".debug_addr");
    dwarf->unit_ranges = open_section(dwarf, ".debug_aranges");
    dwarf->ranges = open_section(dwarf, ".debug_ranges");
    dwarf->range_lists = open_section(dwarf, ".debug_rnglists");
    if (dwarf->budget > LARGEST_BUDGET)
        dwarf->budget = LARGEST_BUDGET;
}

static void fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->has_failed = true;
}

struct cursor cursor_open(struct dwarf *dwarf, const Elf64_Shdr *section, uint64_t offset)
{
    const unsigned char *start = (const unsigned char *)elf_contents(dwarf->elf, section);
    struct cursor cursor = {dwarf, start, start + section->sh_size, false};

    cursor_part(&cursor, offset);
    return cursor;
}

uint64_t cursor_offset(const struct cursor *cursor, const Elf64_Shdr *section)
{
    return cursor->at - (const unsigned char *)elf_contents(cursor->dwarf->elf, section);
}

struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
    struct cursor part = *cursor;

    if (size > (uint64_t)(cursor->end - cursor->at)) {
        fail(cursor);
        return *cursor;
    }
    cursor->at += size;
    part.end = cursor->at;
    return part;
}

struct cursor cursor_unit(struct cursor *cursor, struct encoding *encoding)
{
    uint64_t length = cursor_fixed(cursor, 4);

    encoding->offset_size = length == UINT32_MAX ? 8 : 4;

    struct cursor unit = cursor_part(cursor, length == UINT32_MAX ? cursor_fixed(cursor, 8) : length);
    encoding->version = cursor_fixed(&unit, 2);
    encoding->address_size = 8;
    return unit;
}

static inline uint8_t read_byte(struct cursor *cursor)
{
    if (cursor_has_more(cursor) && --cursor->dwarf->budget >= 0)
        return *cursor->at++;
    fail(cursor);
    return 0;
}

uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    uint64_t number = 0;

    if (size > sizeof number)
        fail(cursor);
    for (size_t i = 0; i < size && !cursor->has_failed; i++)
        number |= (uint64_t)read_byte(cursor) << 8 * i;
    return cursor->has_failed ? 0 : number;
}

static inline uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_byte(cursor);

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && byte & 0x40 && shift + 7 < 64)
            number |= UINT64_MAX << (shift + 7);
        return cursor->has_failed ? 0 : number;
    }
    /* A constant of 128 bits is longer still, and no value of ours. */
    while (read_byte(cursor) & 0x80) {
    }
    return 0;
}

uint64_t cursor_unsigned(struct cursor *cursor)
{
    return read_leb128(cursor, false);
}

int64_t cursor_signed(struct cursor *cursor)
{
    return (int64_t)read_leb128(cursor, true);
}

const char *cursor_string(struct cursor *cursor)
{
    const char *string = (const char *)cursor->at;

    while (read_byte(cursor)) {
    }
    return cursor->has_failed ? "" : string;
}

static struct form describe_form(uint64_t form)
{
    /* These refer to other files. */
    if (form == DW_FORM_GNU_ref_alt || form == DW_FORM_GNU_strp_alt)
        return (struct form){.size = OFFSET_SIZED};
    if (form == DW_FORM_GNU_addr_index || form == DW_FORM_GNU_str_index)
        return (struct form){.size = LEB128};
    return form < COUNT(forms) ? forms[form] : (struct form){0};
}

struct value cursor_value(struct cursor *cursor, const struct encoding *encoding, uint64_t form_code)
{
    struct form form = describe_form(form_code == DW_FORM_indirect ? cursor_unsigned(cursor) : form_code);
    struct value value = {.kind = form.kind};
    const struct dwarf *dwarf = cursor->dwarf;

    if (form.kind == VALUE_SECTION_REFERENCE && encoding->version == 2)
        form.size = ADDRESS_SIZED;
    switch (form.size) {
    case 0:
        fail(cursor);
        break;
    case EMPTY:
        break;
    case SIXTEEN_BYTES:
        cursor_part(cursor, 16);
        break;
    case TERMINATED:
        value.string = cursor_string(cursor);
        break;
    case LEB128:
        value.number = cursor_unsigned(cursor);
        break;
    case OFFSET_SIZED:
        value.number = cursor_fixed(cursor, encoding->offset_size);
        break;
    case ADDRESS_SIZED:
        value.number = cursor_fixed(cursor, encoding->address_size);
        break;
    default:
        value.number = cursor_fixed(cursor, form.size);
    }
    if (form.target == BLOCK)
        cursor_part(cursor, value.number);
    else if (form.target != ITSELF)
        value.string =
            elf_string(dwarf->elf, form.target == IN_STRINGS ? &dwarf->strings : &dwarf->line_strings, value.number);
    return value;
}
