/* The memory of another Python process, after a byte that picks its version. */
#include "frame.h"

#include "python/code.h"
#include "python/frames.h"
#include "python/threads.h"

enum {
    OLDEST_MINOR = 6,
    MINORS = 9,
    FINAL_RELEASE = 0xF0,
    CAPACITY = 8,
    /* test_fuzzers.py fills its seeds with this, among other addresses. */
    CODE_TYPE = 64,
    FIRST_STRUCT = 8
};

struct image {
    const uint8_t *bytes;
    size_t size;
};

static bool read_image(void *context, void *buffer, uint64_t address, size_t size)
{
    const struct image *image = context;

    if (address > image->size || size > image->size - address)
        return false;
    memcpy(buffer, image->bytes + address, size);
    return true;
}

static void read_string(const struct python_reader *reader, uint64_t address, size_t size)
{
    char *text = malloc(size);

    python_read_string(reader, address, text, size);
    REQUIRE(memchr(text, '\0', size));
    free(text);
}

static void read_stack(const struct python_reader *reader, uint64_t thread_state)
{
    struct python_frame frames[CAPACITY];
    struct python_list walked = python_walk(reader, thread_state, frames, CAPACITY);

    REQUIRE(walked.count <= CAPACITY && (walked.end != PYTHON_TRUNCATED || walked.count == CAPACITY));
    for (int i = 0; i < walked.count; i++) {
        struct python_code code;

        if (!python_read_code(reader, frames[i].code, &code))
            continue;
        read_string(reader, code.file, 300);
        read_string(reader, code.name, 1 + i);
        REQUIRE(python_line(reader, &code, frames[i].instruction) >= 0);
    }
}

void fuzz(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return;

    struct image image = {bytes + 1, size - 1};
    const uint32_t version = 3 << 24 | (OLDEST_MINOR + bytes[0] / 2 % MINORS) << 16 | FINAL_RELEASE;
    const struct python_layout *layout = python_layout_of(version, bytes[0] % 2);
    if (!layout)
        return;

    const struct python_reader reader = {{read_image, &image}, layout, CODE_TYPE, layout->interpreter.threads};
    struct python_thread threads[CAPACITY];
    struct python_list listed = python_threads(&reader, FIRST_STRUCT, threads, CAPACITY);

    REQUIRE(listed.count <= CAPACITY);
    for (int i = 0; i < listed.count; i++)
        read_stack(&reader, threads[i].state);
    for (uint64_t address = FIRST_STRUCT; address < 32 * sizeof address; address += sizeof address) {
        read_stack(&reader, address);
        read_string(&reader, address, 300);
    }

    /* Few inputs lead as far as a line table, so each is also read as one. */
    const struct python_code code = {.line_table_size = (uint32_t)size - 1, .first_line = 1};
    REQUIRE(python_line(&reader, &code, bytes[size - 1] * 16) >= 0);
}
