#include "dwarf/units.h"

#include "base/arena.h"

enum {
    DW_FORM_implicit_const = 0x21,
    DW_AT_MIPS_linkage_name = 0x2007,
    DW_UT_compile = 1,
    DW_UT_partial = 3,
    DW_UT_skeleton = 4,
    MOST_INDEXED_ABBREVIATIONS = 16384,
    MOST_DECLARATIONS = 8,
};

enum {
    DW_RLE_end_of_list,
    DW_RLE_base_addressx,
    DW_RLE_startx_endx,
    DW_RLE_startx_length,
    DW_RLE_offset_pair,
    DW_RLE_base_address,
    DW_RLE_start_end,
    DW_RLE_start_length,
};

static enum attribute attribute_of(uint64_t code)
{
    static const uint8_t attributes[] = {
        [0x01] = ATTRIBUTE_SIBLING,
        [0x03] = ATTRIBUTE_NAME,
        [0x10] = ATTRIBUTE_LINE_TABLE,
        [0x11] = ATTRIBUTE_LOW_PC,
        [0x12] = ATTRIBUTE_HIGH_PC,
        [0x1b] = ATTRIBUTE_COMPILER_FOLDER,
        [0x31] = ATTRIBUTE_DECLARATION,
        [0x47] = ATTRIBUTE_DECLARATION,
        [0x55] = ATTRIBUTE_RANGES,
        [0x58] = ATTRIBUTE_CALL_FILE,
        [0x59] = ATTRIBUTE_CALL_LINE,
        [0x6e] = ATTRIBUTE_LINKAGE_NAME,
        [0x72] = ATTRIBUTE_STRING_OFFSETS_BASE,
        [0x73] = ATTRIBUTE_ADDRESSES_BASE,
        [0x74] = ATTRIBUTE_RANGE_LISTS_BASE,
    };

    if (code == DW_AT_MIPS_linkage_name)
        return ATTRIBUTE_LINKAGE_NAME;
    return code < COUNT(attributes) ? attributes[code] : ATTRIBUTE_OTHER;
}

static void skip_abbreviation(struct cursor *cursor)
{
    cursor_unsigned(cursor); /* its tag */
    cursor_fixed(cursor, 1); /* whether it has children */
    for (uint64_t form = 1; form;) {
        cursor_unsigned(cursor);
        form = cursor_unsigned(cursor);
        if (form == DW_FORM_implicit_const)
            cursor_signed(cursor);
    }
}

/* Compilers number abbreviations from 1, in order. Any that are otherwise are searched for. */
static void index_abbreviations(struct unit *unit)
{
    struct cursor cursor = unit->abbreviations;
    uint64_t count = 0;

    for (; count < MOST_INDEXED_ABBREVIATIONS && cursor_unsigned(&cursor) == count + 1; count++)
        skip_abbreviation(&cursor);

    uint32_t *offsets = arena_allocate((count + 1) * sizeof *offsets);
    cursor = unit->abbreviations;
    for (uint64_t i = 0; offsets && i < count; i++) {
        cursor_unsigned(&cursor);
        offsets[i] = cursor.at - unit->abbreviations.at;
        skip_abbreviation(&cursor);
    }
    unit->abbreviation_offsets = offsets;
    unit->abbreviation_count = offsets ? count : 0;
}

static bool find_abbreviation(const struct unit *unit, uint64_t code, struct cursor *cursor)
{
    *cursor = unit->abbreviations;
    if (code <= unit->abbreviation_count) {
        cursor->at += unit->abbreviation_offsets[code - 1];
        return true;
    }
    for (uint64_t each; (each = cursor_unsigned(cursor)); skip_abbreviation(cursor)) {
        if (each == code)
            return true;
    }
    return false;
}

bool unit_read_entry(const struct unit *unit, struct cursor *cursor, struct entry *entry)
{
    uint64_t code = cursor_unsigned(cursor);
    struct cursor abbreviation;

    *entry = (struct entry){0};
    if (!code)
        return !cursor->has_failed;
    if (!find_abbreviation(unit, code, &abbreviation))
        return false;
    entry->tag = cursor_unsigned(&abbreviation);
    entry->has_children = cursor_fixed(&abbreviation, 1);
    for (;;) {
        struct value *value = &entry->values[attribute_of(cursor_unsigned(&abbreviation))];
        uint64_t form = cursor_unsigned(&abbreviation);

        if (!form)
            return !cursor->has_failed && !abbreviation.has_failed;
        if (form == DW_FORM_implicit_const)
            *value = (struct value){.kind = VALUE_NUMBER, .number = cursor_signed(&abbreviation)};
        else
            *value = cursor_value(cursor, &unit->encoding, form);
    }
}

struct cursor unit_cursor(const struct unit *unit, uint64_t section_offset)
{
    struct cursor rest = cursor_open(unit->dwarf, &unit->dwarf->info, section_offset);

    return cursor_part(&rest, unit->end - section_offset);
}

/* Moves past the unit, whether or not it can be read. */
static bool read_unit(struct cursor *section, struct unit *unit)
{
    struct dwarf *dwarf = section->dwarf;
    struct encoding *encoding = &unit->encoding;
    uint8_t type = DW_UT_compile;

    *unit = (struct unit){.dwarf = dwarf, .offset = cursor_offset(section, &dwarf->info)};

    struct cursor cursor = cursor_unit(section, encoding);
    unit->end = cursor_offset(section, &dwarf->info);
    if (encoding->version >= 5) {
        type = cursor_fixed(&cursor, 1);
        encoding->address_size = cursor_fixed(&cursor, 1);
    }
    unit->abbreviations = cursor_open(dwarf, &dwarf->abbreviations, cursor_fixed(&cursor, encoding->offset_size));
    if (encoding->version < 5)
        encoding->address_size = cursor_fixed(&cursor, 1);
    if (type == DW_UT_skeleton)
        cursor_part(&cursor, 8); /* the id of the file with the rest */
    if (encoding->version < 2 || encoding->version > 5 || encoding->address_size != 8 ||
        (type != DW_UT_compile && type != DW_UT_partial && type != DW_UT_skeleton) ||
        !unit_read_entry(unit, &cursor, &unit->root))
        return false;
    unit->children = cursor;
    return true;
}

static uint64_t read_indexed(const struct unit *unit, const Elf64_Shdr *section, enum attribute base, uint64_t index,
                             size_t size)
{
    struct cursor cursor = cursor_open(unit->dwarf, section, unit->root.values[base].number + index * size);

    return cursor_fixed(&cursor, size);
}

static uint64_t indexed_address(const struct unit *unit, uint64_t index)
{
    return read_indexed(unit, &unit->dwarf->addresses, ATTRIBUTE_ADDRESSES_BASE, index, unit->encoding.address_size);
}

static uint64_t address_of(const struct unit *unit, struct value value)
{
    return value.kind == VALUE_ADDRESS_INDEX ? indexed_address(unit, value.number) : value.number;
}

const char *unit_string(const struct unit *unit, struct value value)
{
    const struct dwarf *dwarf = unit->dwarf;

    if (value.kind != VALUE_STRING_INDEX)
        return value.kind == VALUE_STRING ? value.string : "";
    return elf_string(dwarf->elf, &dwarf->strings,
                      read_indexed(unit, &dwarf->string_offsets, ATTRIBUTE_STRING_OFFSETS_BASE, value.number,
                                   unit->encoding.offset_size));
}

/* The linker moves code that it dropped to address 0, or to 1 where 0 would end a list. */
static bool covers(uint64_t start, uint64_t end, uint64_t address)
{
    return start > 1 && start <= address && address < end;
}

static bool ranges_cover(const struct unit *unit, uint64_t offset, uint64_t address)
{
    struct cursor list = cursor_open(unit->dwarf, &unit->dwarf->ranges, offset);
    uint64_t base = address_of(unit, unit->root.values[ATTRIBUTE_LOW_PC]);

    for (;;) {
        uint64_t start = cursor_fixed(&list, 8);
        uint64_t end = cursor_fixed(&list, 8);

        if (!start && !end)
            return false;
        if (start == UINT64_MAX)
            base = end;
        else if (covers(base + start, base + end, address))
            return true;
    }
}

static bool range_list_covers(const struct unit *unit, uint64_t offset, uint64_t address)
{
    struct cursor list = cursor_open(unit->dwarf, &unit->dwarf->range_lists, offset);
    uint64_t base = address_of(unit, unit->root.values[ATTRIBUTE_LOW_PC]);
    bool is_base_dropped = false;
    uint64_t start = 0;
    uint64_t end = 0;

    while (!covers(start, end, address)) {
        uint8_t kind = cursor_fixed(&list, 1);

        switch (kind) {
        case DW_RLE_base_addressx:
        case DW_RLE_base_address:
            base = kind == DW_RLE_base_address ? cursor_fixed(&list, 8) : indexed_address(unit, cursor_unsigned(&list));
            is_base_dropped = !base;
            break;
        case DW_RLE_startx_endx:
        case DW_RLE_startx_length:
            start = indexed_address(unit, cursor_unsigned(&list));
            end = cursor_unsigned(&list);
            end = kind == DW_RLE_startx_endx ? indexed_address(unit, end) : start + end;
            break;
        case DW_RLE_offset_pair:
            start = base + cursor_unsigned(&list);
            end = base + cursor_unsigned(&list);
            end = is_base_dropped ? start : end;
            break;
        case DW_RLE_start_end:
        case DW_RLE_start_length:
            start = cursor_fixed(&list, 8);
            end = kind == DW_RLE_start_end ? cursor_fixed(&list, 8) : start + cursor_unsigned(&list);
            break;
        default:
            return false;
        }
    }
    return true;
}

bool unit_entry_covers(const struct unit *unit, const struct entry *entry, uint64_t address)
{
    struct value ranges = entry->values[ATTRIBUTE_RANGES];
    struct value high = entry->values[ATTRIBUTE_HIGH_PC];

    if (ranges.kind == VALUE_RANGE_LIST_INDEX)
        ranges.number = unit->root.values[ATTRIBUTE_RANGE_LISTS_BASE].number +
                        read_indexed(unit, &unit->dwarf->range_lists, ATTRIBUTE_RANGE_LISTS_BASE, ranges.number,
                                     unit->encoding.offset_size);
    if (ranges.kind)
        return (unit->encoding.version >= 5 ? range_list_covers : ranges_cover)(unit, ranges.number, address);

    uint64_t low = address_of(unit, entry->values[ATTRIBUTE_LOW_PC]);
    return covers(low, high.kind == VALUE_NUMBER ? low + high.number : address_of(unit, high), address);
}

/* Where .debug_aranges says that the address's unit is, or 0. It spares a look at each unit, but clang writes none. */
static uint64_t indexed_unit(struct dwarf *dwarf, uint64_t address)
{
    struct cursor section = cursor_open(dwarf, &dwarf->unit_ranges, 0);
    struct encoding encoding;

    while (cursor_has_more(&section)) {
        struct cursor set = cursor_unit(&section, &encoding);
        uint64_t offset = cursor_fixed(&set, encoding.offset_size);

        /* Two sizes follow, and padding up to a multiple of 16 bytes. */
        cursor_part(&set, encoding.offset_size == 4 ? 6 : 10);
        while (cursor_has_more(&set)) {
            uint64_t start = cursor_fixed(&set, 8);

            if (covers(start, start + cursor_fixed(&set, 8), address))
                return offset;
        }
    }
    return 0;
}

bool unit_find(struct dwarf *dwarf, uint64_t address, struct unit *unit)
{
    struct cursor section = cursor_open(dwarf, &dwarf->info, indexed_unit(dwarf, address));

    while (cursor_has_more(&section)) {
        if (read_unit(&section, unit) && unit_entry_covers(unit, &unit->root, address)) {
            index_abbreviations(unit);
            return true;
        }
    }
    return false;
}

/* With link-time optimisation, a function is declared in another unit than the one that has its code. */
static bool find_unit_of_entry(struct dwarf *dwarf, uint64_t offset, struct unit *unit)
{
    struct cursor section = cursor_open(dwarf, &dwarf->info, 0);
    struct encoding encoding;

    while (cursor_has_more(&section)) {
        struct cursor start = section;

        cursor_unit(&section, &encoding);
        if (offset < cursor_offset(&section, &dwarf->info))
            return read_unit(&start, unit);
    }
    return false;
}

const char *unit_function_name(const struct unit *unit, uint64_t section_offset)
{
    const char *name = "";
    struct unit other;
    struct entry entry;

    for (int i = 0; i < MOST_DECLARATIONS; i++) {
        struct cursor cursor = unit_cursor(unit, section_offset);

        if (!unit_read_entry(unit, &cursor, &entry))
            break;

        const char *linkage_name = unit_string(unit, entry.values[ATTRIBUTE_LINKAGE_NAME]);
        if (*linkage_name)
            return linkage_name;
        if (!*name)
            name = unit_string(unit, entry.values[ATTRIBUTE_NAME]);

        struct value declaration = entry.values[ATTRIBUTE_DECLARATION];
        if (declaration.kind == VALUE_UNIT_REFERENCE) {
            section_offset = unit->offset + declaration.number;
        } else if (declaration.kind == VALUE_SECTION_REFERENCE &&
                   find_unit_of_entry(unit->dwarf, declaration.number, &other)) {
            section_offset = declaration.number;
            unit = &other;
        } else {
            break;
        }
    }
    return name;
}
