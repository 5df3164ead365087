#include "logs/lines.h"

#include "command/heap.h"
#include "logs/bytes.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 64 * KIB,
    UTF16_UNIT = 2,
    TAR_MAGIC_OFFSET = 257,
    LONGEST_CHARACTER = 4
};

struct stream {
    line_visitor *visit;
    void *context;
    int64_t number;
    bool is_utf16;
    iconv_t converter;
    char *text; /* the line that is not whole yet, and then the latest block */
    size_t length;
    size_t capacity;
    const char *flaw; /* the first one that reading went on after */
    int64_t flaw_number;
};

#define HAS_BYTES(block, size, literal) (memmem(block, size, literal, sizeof(literal) - 1) != NULL)

/* By the byte order mark, or by the zeros of the first two letters. NULL for UTF-8. */
static const char *utf16_name(const unsigned char *block, size_t size)
{
    if (size < 2 * (size_t)UTF16_UNIT || (!block[2] && !block[3]))
        return NULL;
    if ((block[0] == 0xff && block[1] == 0xfe) || (block[0] && !block[1] && !block[3]))
        return "UTF-16LE";
    return (block[0] == 0xfe && block[1] == 0xff) || (block[1] && !block[0] && !block[2]) ? "UTF-16BE" : NULL;
}

/* Of a block with NULs and no header. A node that lost power leaves NULs in text too, but no other low bytes. */
static const char *refusal(const char *block, size_t size)
{
    if (size > TAR_MAGIC_OFFSET + strlen("ustar") && memcmp(block + TAR_MAGIC_OFFSET, "ustar", strlen("ustar")) == 0)
        return "this is a tar archive that does not start with a log: unpack it first";
    for (size_t i = 0; i < size; i++) {
        if (block[i] != '\0' && (unsigned char)block[i] < '\a')
            return BINARY_DATA;
    }
    return NULL;
}

static const char *choose_encoding(struct stream *stream, const char *block, size_t size)
{
    const char *name = utf16_name((const unsigned char *)block, size);

    if (archive_advice(block, size))
        return archive_advice(block, size);
    if (!name)
        return memchr(block, 0, size) && !HAS_BYTES(block, size, "\"format\":") ? refusal(block, size) : NULL;
    stream->converter = iconv_open("UTF-8", name);
    stream->is_utf16 = (intptr_t)stream->converter != -1;
    return stream->is_utf16 ? NULL : "this system's iconv can't read UTF-16";
}

/* The flaw lies at `place` in the text that has not been visited yet. */
static void note_flaw(struct stream *stream, const char *place, const char *flaw)
{
    if (stream->flaw)
        return;
    stream->flaw = flaw;
    stream->flaw_number = stream->number;
    for (const char *next = stream->text; next < place; next++)
        stream->flaw_number += *next == '\n';
}

/* Returns how many bytes are left, of a character that the next block ends. */
static size_t convert_block(struct stream *stream, char *block, size_t size)
{
    char *end = stream->text + stream->length;
    size_t room = stream->capacity - stream->length - 1;

    if (HAS_BYTES(block, size, "\"type\":"))
        note_flaw(stream, end, "records in UTF-8 follow UTF-16 after this line: name the files apart");
    while (iconv(stream->converter, &block, &size, &end, &room) == (size_t)-1 && errno == EILSEQ) {
        note_flaw(stream, end, "skipped a character that is not valid UTF-16");
        block += UTF16_UNIT;
        size -= UTF16_UNIT;
    }
    stream->length = (size_t)(end - stream->text);
    return size;
}

/* `cat` joins files of any kind, and the records in such a part would look like a program's own output. */
static void copy_block(struct stream *stream, const char *block, size_t size)
{
    static const char wide_record[] = "\"\0t\0y\0p\0e\0\"";
    static const char gzip_header[] = "\x1f\x8b\x08";
    char *start = memcpy(stream->text + stream->length, block, size);

    stream->length += size;
    if (!memchr(start, 0, size))
        return;

    const char *found = memmem(start, size, gzip_header, sizeof gzip_header - 1);
    if (found)
        note_flaw(stream, found, "compressed data follows plain text here: name the files apart");
    if ((found = memmem(start, size, wide_record, sizeof wide_record - 1)))
        note_flaw(stream, found, "records in UTF-16 follow UTF-8 here: name the files apart");
}

/* Returns how many bytes at its end must come again. */
static size_t add_block(struct stream *stream, char *block, size_t size)
{
    size_t needed = stream->length + 2 * size + 1;
    size_t left = 0;

    if (!stream->text || needed > stream->capacity) {
        stream->capacity = 2 * needed;
        stream->text = heap_resize(stream->text, stream->capacity);
    }
    if (stream->is_utf16)
        left = convert_block(stream, block, size);
    else
        copy_block(stream, block, size);
    stream->text[stream->length] = '\0';
    return left;
}

/* A progress bar ends its lines with CR, and a node that lost power leaves NULs. Only LF counts for the number. */
static const char *visit_whole_lines(struct stream *stream, size_t searched)
{
    char *start = stream->text;
    char *limit = start + stream->length;

    for (char *end = start + searched; (end += strcspn(end, "\r\n")) < limit; start = ++end) {
        bool is_newline = *end == '\n';

        if (end - start > LONGEST_LOG_LINE)
            return LINE_TOO_LONG;
        *end = '\0';

        const char *problem =
            end > start ? stream->visit(start, (size_t)(end - start), stream->number, stream->context) : NULL;
        if (problem)
            return problem;
        stream->number += is_newline;
    }
    stream->length = (size_t)(limit - start);
    if (start > stream->text)
        memmove(stream->text, start, stream->length + 1);
    return stream->length > LONGEST_LOG_LINE ? LINE_TOO_LONG : NULL;
}

static const char *visit_blocks(struct stream *stream, struct byte_stream *bytes, int copy)
{
    static char block[LONGEST_CHARACTER + BLOCK_SIZE];
    const char *problem = NULL;

    for (size_t size = BLOCK_SIZE, left = 0; !problem && size == BLOCK_SIZE;) {
        size_t searched = stream->length;

        size = bytes_read(bytes, block + left, BLOCK_SIZE);
        if (copy >= 0 && write(copy, block + left, size) != (ssize_t)size)
            return "there is no room for a temporary copy of this stream";
        if (!stream->text && (problem = choose_encoding(stream, block, size)))
            return problem;

        size_t waiting = left + size;
        left = add_block(stream, block, waiting);
        memmove(block, block + waiting - left, left);
        problem = visit_whole_lines(stream, searched);
    }
    if (!problem && stream->length > 0)
        problem = stream->visit(stream->text, stream->length, stream->number, stream->context);
    return problem ? problem : bytes_problem(bytes);
}

const char *read_lines(int descriptor, int copy, line_visitor *visit, void *context, int64_t *number)
{
    struct stream stream = {.visit = visit, .context = context, .number = 1};
    struct byte_stream *bytes = bytes_open(descriptor);
    const char *problem = visit_blocks(&stream, bytes, copy);

    bytes_close(bytes);
    if (stream.is_utf16)
        iconv_close(stream.converter);
    free(stream.text);
    *number = !problem && stream.flaw ? stream.flaw_number : stream.number;
    return problem ? problem : stream.flaw;
}
