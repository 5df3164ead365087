/* The three formats in which a code object maps instructions to lines. CPython's source describes them, in
 * Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
#include "python/code.h"

enum {
    CHUNK_SIZE = 256,
    CODE_UNIT = 2,
    LINE_TABLE_NO_LINE = -128
};

/* The first byte of an entry of the location table has a mark, a form, and the entry's code units less one. */
enum {
    ENTRY_MARK = 0x80,
    FORM_SHIFT = 3,
    FORM_MASK = 0xF,
    UNITS_MASK = 0x7,
    VARINT_BITS = 6,
    VARINT_CONTINUES = 1 << VARINT_BITS
};

/* Forms below these stay on the same line. */
enum location_form {
    FORM_SAME_LINE = 10,
    FORM_TWO_LINES_ON = 12,
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LOCATION = 15,
};

/* A table is read a chunk at a time, since it may be long and in another process. */
struct table {
    const struct python_memory *memory;
    uint64_t address;
    uint32_t size;
    uint32_t position;
    bool unreadable;
    uint8_t chunk[CHUNK_SIZE];
};

static bool next_byte(struct table *table, uint8_t *byte)
{
    const uint32_t left = table->size - table->position;
    const uint32_t at = table->position % CHUNK_SIZE;

    if (left == 0 || table->unreadable)
        return false;
    if (at == 0 && !python_read(table->memory, table->chunk, table->address + table->position,
                                left < CHUNK_SIZE ? left : CHUNK_SIZE)) {
        table->unreadable = true;
        return false;
    }
    *byte = table->chunk[at];
    table->position++;
    return true;
}

/* Up to 3.9: pairs of steps, in bytes and in lines, from the start of one line's instructions to the next's. */
static int64_t line_in_lnotab(struct table *table, int64_t line, int32_t instruction)
{
    int64_t start = 0;

    for (uint8_t bytes, lines; next_byte(table, &bytes) && next_byte(table, &lines);) {
        start += bytes;
        if (start > instruction)
            break;
        line += (int8_t)lines;
    }
    return line;
}

/* 3.10: pairs of the length of a range of instructions, and the step to its line. */
static int64_t line_in_line_table(struct table *table, int64_t line, int32_t instruction)
{
    int64_t end = 0;

    for (uint8_t bytes, lines; next_byte(table, &bytes) && next_byte(table, &lines);) {
        const bool has_line = (int8_t)lines != LINE_TABLE_NO_LINE;

        end += bytes;
        line += has_line ? (int8_t)lines : 0;
        if (end > instruction)
            return has_line ? line : PYTHON_NO_LINE;
    }
    return PYTHON_NO_LINE;
}

/* The least significant bits come first, and the lowest of all is the sign. */
static int64_t next_signed_varint(struct table *table)
{
    uint32_t value = 0;
    uint8_t byte = VARINT_CONTINUES;

    for (int shift = 0; shift < 32 && byte & VARINT_CONTINUES && next_byte(table, &byte); shift += VARINT_BITS)
        value |= (uint32_t)(byte & (VARINT_CONTINUES - 1)) << shift;
    return value & 1 ? -(int64_t)(value >> 1) : value >> 1;
}

/* From 3.11: entries of several forms. Only an entry's first byte has the mark, so its columns are easily skipped. */
static int64_t line_in_location_table(struct table *table, int64_t line, int32_t instruction)
{
    int64_t end = 0;

    for (uint8_t byte; next_byte(table, &byte);) {
        if (!(byte & ENTRY_MARK))
            continue;

        const int form = byte >> FORM_SHIFT & FORM_MASK;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += next_signed_varint(table);
        else if (form >= FORM_SAME_LINE && form <= FORM_TWO_LINES_ON)
            line += form - FORM_SAME_LINE;
        end += ((byte & UNITS_MASK) + 1) * CODE_UNIT;
        if (end > instruction)
            return form == FORM_NO_LOCATION ? PYTHON_NO_LINE : line;
    }
    return PYTHON_NO_LINE;
}

int python_line(const struct python_reader *reader, const struct python_code *code, int32_t instruction)
{
    struct table table = {.memory = &reader->memory, .address = code->line_table, .size = code->line_table_size};
    int64_t line = code->first_line;

    if (instruction >= 0) {
        const int minor = reader->layout->minor;

        line = minor < 10    ? line_in_lnotab(&table, line, instruction)
               : minor == 10 ? line_in_line_table(&table, line, instruction)
                             : line_in_location_table(&table, line, instruction);
    }
    return table.unreadable || line < 0 || line > INT32_MAX ? PYTHON_NO_LINE : (int)line;
}
