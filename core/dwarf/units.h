/* The compilation units of .debug_info, and those of their entries that say where code came from. */
#pragma once

#include "dwarf/cursor.h"

enum {
    DW_TAG_inlined_subroutine = 0x1d,
    DW_TAG_subprogram = 0x2e,
    DW_TAG_namespace = 0x39,
};

/* The attributes that are kept of an entry. */
enum attribute {
    ATTRIBUTE_OTHER,
    ATTRIBUTE_SIBLING,
    ATTRIBUTE_NAME,
    ATTRIBUTE_LINKAGE_NAME,
    ATTRIBUTE_DECLARATION, /* the abstract origin or the specification */
    ATTRIBUTE_LOW_PC,
    ATTRIBUTE_HIGH_PC,
    ATTRIBUTE_RANGES,
    ATTRIBUTE_CALL_FILE,
    ATTRIBUTE_CALL_LINE,
    ATTRIBUTE_LINE_TABLE,
    ATTRIBUTE_COMPILER_FOLDER,
    ATTRIBUTE_STRING_OFFSETS_BASE,
    ATTRIBUTE_ADDRESSES_BASE,
    ATTRIBUTE_RANGE_LISTS_BASE,
    ATTRIBUTE_COUNT
};

struct entry {
    uint64_t tag; /* 0 ends a list of children */
    bool has_children;
    struct value values[ATTRIBUTE_COUNT];
};

struct unit {
    struct dwarf *dwarf;
    uint64_t offset;
    uint64_t end;
    struct encoding encoding;
    struct cursor abbreviations;
    const uint32_t *abbreviation_offsets; /* by their code */
    uint64_t abbreviation_count;
    struct entry root;
    struct cursor children;
};

/* The unit that has the code at an address. */
bool unit_find(struct dwarf *dwarf, uint64_t address, struct unit *unit);

/* Reads the entry at the cursor, and moves past it. */
bool unit_read_entry(const struct unit *unit, struct cursor *cursor, struct entry *entry);
struct cursor unit_cursor(const struct unit *unit, uint64_t section_offset);

bool unit_entry_covers(const struct unit *unit, const struct entry *entry, uint64_t address);

/* These point into the image, and are empty if there is none. */
const char *unit_string(const struct unit *unit, struct value value);
const char *unit_function_name(const struct unit *unit, uint64_t section_offset);
