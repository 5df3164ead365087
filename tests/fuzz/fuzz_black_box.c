/* A real process's region, which the program scribbled on before it died. The input is a list of scribbles, and the
 * file "black-box" is a copy of the black box. */
#include "frame.h"

#include "base/arena.h"
#include "log/log_file.h"

/* The region says where its log is, and the fuzzer must make no files there. */
#define log_file_adopt(...) (void)0
#define log_file_write_anywhere(log, line) (require_loggable(line), true)
#include "run/post_mortem.c" // NOLINT(bugprone-suspicious-include)

enum {
    LINE = 64,
    MOST_LINES_IN_USE = 16 * KIB,
    MOST_SCRIBBLES = 64
};

struct scribble {
    uint16_t line;
    uint8_t place;
    uint8_t size;
    uint8_t bytes[8];
};

static int black_box;
static int64_t lines[MOST_LINES_IN_USE];
static size_t line_count;

/* Nearly all of a region is zeros that nothing reads. */
static void find_lines_in_use(void)
{
    static const char zeros[LINE];
    char line[LINE];

    REQUIRE((black_box = open("black-box", O_RDWR)) >= 0);
    for (int64_t at = black_box_offset(0); (at = lseek(black_box, at, SEEK_DATA)) >= 0 && at < black_box_offset(1);
         at += LINE) {
        if (pread(black_box, line, LINE, at) == LINE && memcmp(line, zeros, LINE) != 0 && line_count < COUNT(lines))
            lines[line_count++] = at;
    }
    REQUIRE(line_count > 0);
}

/* Doing it again undoes it. */
static void swap(struct scribble *scribble)
{
    struct scribble before = *scribble;
    int64_t at = lines[scribble->line % line_count] + scribble->place % LINE;
    ssize_t size = 1 + scribble->size % sizeof scribble->bytes;

    REQUIRE(pread(black_box, scribble->bytes, size, at) == size && pwrite(black_box, before.bytes, size, at) == size);
}

void fuzz(const uint8_t *bytes, size_t size)
{
    struct scribble scribbles[MOST_SCRIBBLES];
    size_t count = size < sizeof scribbles ? size / sizeof *scribbles : MOST_SCRIBBLES;

    if (!line_count)
        find_lines_in_use();
    memcpy(scribbles, bytes, count * sizeof *scribbles);
    for (size_t i = 0; i < count; i++)
        swap(&scribbles[i]);
    examine(black_box, 0, &(struct death){.signal = SIGSEGV}, -1);
    while (count > 0)
        swap(&scribbles[--count]);
}
