/* Reads DWARF's numbers, strings and attribute values from the sections of one image. */
#pragma once

#include "base/elf.h"

struct dwarf {
    const struct elf *elf;
    Elf64_Shdr info, abbreviations, lines, strings, line_strings, string_offsets, addresses;
    Elf64_Shdr unit_ranges, ranges, range_lists;
    /* How many more bytes may be read. Tables refer to each other, so a damaged one could be read over and over. */
    int64_t budget;
};

/* Once a read has failed, the cursor is at its end and every read gives zero. */
struct cursor {
    struct dwarf *dwarf;
    const unsigned char *at;
    const unsigned char *end;
    bool has_failed;
};

/* What the size of a value depends on. */
struct encoding {
    uint16_t version;
    uint8_t offset_size;
    uint8_t address_size;
};

/* What is left of a form once it has been read. An index or a reference has its meaning only within a unit. */
enum value_kind {
    VALUE_ABSENT,
    VALUE_NUMBER,
    VALUE_ADDRESS,
    VALUE_ADDRESS_INDEX,
    VALUE_STRING,
    VALUE_STRING_INDEX,
    VALUE_RANGE_LIST_INDEX,
    VALUE_UNIT_REFERENCE,
    VALUE_SECTION_REFERENCE,
};

struct value {
    enum value_kind kind;
    union {
        uint64_t number;
        const char *string;
    };
};

void dwarf_open(struct dwarf *dwarf, const struct elf *elf);

struct cursor cursor_open(struct dwarf *dwarf, const Elf64_Shdr *section, uint64_t offset);
uint64_t cursor_offset(const struct cursor *cursor, const Elf64_Shdr *section);

static inline bool cursor_has_more(const struct cursor *cursor)
{
    return cursor->at < cursor->end;
}

/* Each moves past a part, and returns a cursor for it. A unit begins with its length, which sets the offsets' size. */
struct cursor cursor_part(struct cursor *cursor, uint64_t size);
struct cursor cursor_unit(struct cursor *cursor, struct encoding *encoding);

uint64_t cursor_fixed(struct cursor *cursor, size_t size);
uint64_t cursor_unsigned(struct cursor *cursor);
int64_t cursor_signed(struct cursor *cursor);
const char *cursor_string(struct cursor *cursor);
struct value cursor_value(struct cursor *cursor, const struct encoding *encoding, uint64_t form);
