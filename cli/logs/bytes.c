#include "logs/bytes.h"

#include "command/heap.h"
#include "logs/progress.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    INPUT_SIZE = 64 * KIB,
    GZIP_WINDOW_BITS = MAX_WBITS + 16 /* zlib.h: the addition asks for gzip's header and checksum */
};

static const char gzip_magic[] = "\x1f\x8b";

/* gzread would drop, in silence, a plain log that follows a compressed one, as in `cat a.log.gz b.log`. */
enum state {
    BETWEEN_MEMBERS,
    IN_MEMBER,
    PLAIN
};

struct byte_stream {
    int descriptor;
    enum state state;
    bool has_ended;
    const char *problem;
    z_stream zlib;
    unsigned char input[INPUT_SIZE];
};

struct byte_stream *bytes_open(int descriptor)
{
    struct byte_stream *stream = memset(heap_resize(NULL, sizeof *stream), 0, offsetof(struct byte_stream, input));

    stream->descriptor = descriptor;
    stream->zlib.next_in = stream->input;
    return stream;
}

void bytes_close(struct byte_stream *stream)
{
    inflateEnd(&stream->zlib);
    free(stream);
}

const char *bytes_problem(const struct byte_stream *stream)
{
    return stream->problem;
}

/* Returns whether that much input is waiting. */
static bool await_input(struct byte_stream *stream, size_t wanted)
{
    z_stream *zlib = &stream->zlib;

    while (zlib->avail_in < wanted && !stream->has_ended) {
        zlib->next_in = memmove(stream->input, zlib->next_in, zlib->avail_in);

        ssize_t size = read(stream->descriptor, stream->input + zlib->avail_in, INPUT_SIZE - zlib->avail_in);
        if (size > 0) {
            zlib->avail_in += (uInt)size;
            progress_advance(size);
        } else if (size == 0 || errno != EINTR) {
            stream->has_ended = true;
            stream->problem = size < 0 ? strerror(errno) : NULL;
        }
    }
    return zlib->avail_in >= wanted;
}

static void begin_member(struct byte_stream *stream)
{
    z_stream *zlib = &stream->zlib;
    bool is_gzip =
        await_input(stream, strlen(gzip_magic)) && memcmp(zlib->next_in, gzip_magic, strlen(gzip_magic)) == 0;

    stream->state = is_gzip ? IN_MEMBER : PLAIN;
    if (is_gzip && (zlib->state ? inflateReset(zlib) : inflateInit2(zlib, GZIP_WINDOW_BITS)) != Z_OK)
        stream->problem = strerror(ENOMEM);
}

static void decompress(struct byte_stream *stream)
{
    await_input(stream, 1);

    int status = inflate(&stream->zlib, Z_NO_FLUSH);
    if (status == Z_STREAM_END)
        stream->state = BETWEEN_MEMBERS;
    else if (status != Z_OK && !stream->problem)
        stream->problem = status == Z_BUF_ERROR ? "the compressed data is cut short" : "the compressed data is damaged";
}

static void copy_plain(z_stream *zlib)
{
    uInt size = zlib->avail_in < zlib->avail_out ? zlib->avail_in : zlib->avail_out;

    zlib->next_out = mempcpy(zlib->next_out, zlib->next_in, size);
    zlib->avail_out -= size;
    zlib->next_in += size;
    zlib->avail_in -= size;
}

size_t bytes_read(struct byte_stream *stream, char *buffer, size_t size)
{
    z_stream *zlib = &stream->zlib;

    zlib->next_out = (unsigned char *)buffer;
    zlib->avail_out = (uInt)size;
    while (zlib->avail_out > 0 && !stream->problem) {
        if (stream->state == BETWEEN_MEMBERS)
            begin_member(stream);
        else if (stream->state == IN_MEMBER)
            decompress(stream);
        else if (await_input(stream, 1))
            copy_plain(zlib);
        else
            break;
    }
    return size - zlib->avail_out;
}

const char *archive_advice(const char *start, size_t size)
{
    static const struct {
        const char *magic;
        const char *advice;
    } formats[] = {
        {"\xfd\x37zXZ", "this file is compressed with xz: unpack it first"},
        {"\x28\xb5\x2f\xfd", "this file is compressed with zstd: unpack it first"},
        {"\x04\x22\x4d\x18", "this file is compressed with lz4: unpack it first"},
        {"BZh", "this file is compressed with bzip2: unpack it first"},
        {"PK\x03\x04", "this file is compressed with zip: unpack it first"},
        {"7z\xbc\xaf", "this file is compressed with 7-Zip: unpack it first"},
        {gzip_magic, "this file is compressed twice: unpack it first"},
    };

    for (size_t i = 0; i < COUNT(formats); i++) {
        if (size >= strlen(formats[i].magic) && memcmp(start, formats[i].magic, strlen(formats[i].magic)) == 0)
            return formats[i].advice;
    }
    return NULL;
}
