#include "python/code.h"

enum {
    CHUNK_SIZE = 128,
    FIRST_SURROGATE = 0xD800,
    LAST_SURROGATE = 0xDFFF,
    /* Python's surrogateescape keeps a byte that is not UTF-8 as one of these. */
    FIRST_ESCAPED_BYTE = 0xDC80,
    LAST_ESCAPED_BYTE = 0xDCFF,
    LAST_CHARACTER = 0x10FFFF,
    REPLACEMENT_CHARACTER = 0xFFFD,
    LONGEST_UTF8 = 4
};

struct characters {
    uint64_t address;
    uint64_t count;
    size_t width;
};

/* By the flag that a type and its subclasses have. */
static bool is_instance(const struct python_reader *reader, uint64_t object, int type_bit)
{
    uint64_t type;
    uint64_t flags;

    return PYTHON_READ(reader, type, object, reader->layout->object.type) &&
           PYTHON_READ(reader, flags, type, reader->layout->type.flags) && flags >> type_bit & 1;
}

bool python_read_code(const struct python_reader *reader, uint64_t address, struct python_code *code)
{
    const struct python_layout *layout = reader->layout;
    uint64_t type;
    uint64_t table;
    uint64_t size;

    if (!PYTHON_READ(reader, type, address, layout->object.type) || type != reader->code_type ||
        !PYTHON_READ(reader, code->file, address, layout->code.file) ||
        !PYTHON_READ(reader, code->name, address, layout->code.name) ||
        !PYTHON_READ(reader, code->first_line, address, layout->code.first_line) ||
        !PYTHON_READ(reader, table, address, layout->code.line_table) ||
        !is_instance(reader, table, layout->type.bytes_bit) || !PYTHON_READ(reader, size, table, layout->object.length))
        return false;
    if (size > PYTHON_LONGEST_LINE_TABLE) {
        size = 0;
        code->first_line = PYTHON_NO_LINE;
    }
    code->line_table = table + layout->bytes.data;
    code->line_table_size = (uint32_t)size;
    return true;
}

/* A string has 1, 2 or 4 bytes for each character. They follow its header, but for an instance of a subclass. */
static bool find_characters(const struct python_reader *reader, uint64_t string, struct characters *characters)
{
    const struct python_layout *layout = reader->layout;
    uint32_t state;

    if (!is_instance(reader, string, layout->type.string_bit) ||
        !PYTHON_READ(reader, state, string, layout->string.state) ||
        !PYTHON_READ(reader, characters->count, string, layout->string.length))
        return false;

    characters->width = state >> layout->string.kind_bit & PYTHON_KIND_MASK;
    if (characters->width != 1 && characters->width != 2 && characters->width != 4)
        return false;
    if (!(state >> layout->string.compact_bit & 1))
        return PYTHON_READ(reader, characters->address, string, layout->string.data_pointer);

    const bool is_ascii = state >> layout->string.ascii_bit & 1;
    characters->address = string + (is_ascii ? layout->string.ascii_data : layout->string.compact_data);
    return true;
}

/* The C library's encoders depend on the locale, and may not be called in a signal handler. */
static size_t encode_utf8(uint32_t character, uint8_t bytes[LONGEST_UTF8])
{
    static const uint8_t lead[LONGEST_UTF8 + 1] = {[2] = 0xC0, [3] = 0xE0, [4] = 0xF0};

    if (character >= FIRST_ESCAPED_BYTE && character <= LAST_ESCAPED_BYTE) {
        bytes[0] = (uint8_t)character;
        return 1;
    }
    if (character == 0 || character > LAST_CHARACTER || (character >= FIRST_SURROGATE && character <= LAST_SURROGATE))
        character = REPLACEMENT_CHARACTER;

    const size_t length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        bytes[i] = 0x80 | (character & 0x3F);
    bytes[0] = lead[length] | character;
    return length;
}

bool python_read_string(const struct python_reader *reader, uint64_t address, char *buffer, size_t size)
{
    struct characters characters;
    union {
        uint8_t ucs1[CHUNK_SIZE];
        uint16_t ucs2[CHUNK_SIZE / 2];
        uint32_t ucs4[CHUNK_SIZE / 4];
    } chunk;
    size_t used = 0;

    buffer[0] = '\0';
    if (!find_characters(reader, address, &characters))
        return false;

    const size_t width = characters.width;
    const size_t chunk_length = CHUNK_SIZE / width;
    for (uint64_t i = 0; i < characters.count; i++) {
        const size_t at = i % chunk_length;
        const size_t wanted = characters.count - i < chunk_length ? characters.count - i : chunk_length;
        uint8_t bytes[LONGEST_UTF8];

        if (at == 0 && !python_read(&reader->memory, &chunk, characters.address + i * width, wanted * width))
            return false;

        size_t length = encode_utf8(width == 1 ? chunk.ucs1[at] : width == 2 ? chunk.ucs2[at] : chunk.ucs4[at], bytes);
        if (length >= size - used)
            break;
        for (size_t byte = 0; byte < length; byte++)
            buffer[used++] = (char)bytes[byte];
        buffer[used] = '\0';
    }
    return true;
}
