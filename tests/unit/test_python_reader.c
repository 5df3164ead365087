/* Damage that a live interpreter does not show on demand, in structs that are laid out as 3.12's. */
#include "unit.h"

#include "python/code.h"
#include "python/frames.h"
#include "python/threads.h"

#include <unistd.h>

enum {
    PYTHON_3_12 = 0x030C00F0,
    CODE_TYPE = 0xC0DE,
    CODE_UNITS = 10,
    LENGTH = 5,
    CAPACITY = 64
};

typedef uint64_t block[64];

static struct {
    block interpreter, threads[LENGTH], c_frame, frames[LENGTH], code, string_type, string;
} fake;
static struct python_reader reader;
static struct python_frame frames[CAPACITY];

#define ADDRESS(block) ((uint64_t)(block))

static void put(block target, size_t offset, uint64_t word)
{
    memcpy((char *)target + offset, &word, sizeof word);
}

static int build_interpreter(void **state)
{
    const struct python_layout *layout = python_layout_of(PYTHON_3_12, false);

    (void)state;
    reader = (struct python_reader){python_memory_of_process(getpid()), layout, CODE_TYPE, layout->interpreter.threads};
    memset(&fake, 0, sizeof fake);
    put(fake.interpreter, layout->interpreter.threads, ADDRESS(fake.threads[0]));
    put(fake.threads[0], layout->thread.c_frame, ADDRESS(fake.c_frame));
    put(fake.c_frame, layout->thread.frame, ADDRESS(fake.frames[0]));
    put(fake.code, layout->object.type, CODE_TYPE);
    put(fake.code, layout->object.length, CODE_UNITS);
    put(fake.code, layout->code.first_traceable, 1);
    for (int i = 0; i < LENGTH; i++) {
        put(fake.threads[i], layout->thread.interpreter, ADDRESS(fake.interpreter));
        put(fake.threads[i], layout->thread.next, i + 1 < LENGTH ? ADDRESS(fake.threads[i + 1]) : 0);
        put(fake.frames[i], layout->frame.previous, i + 1 < LENGTH ? ADDRESS(fake.frames[i + 1]) : 0);
        put(fake.frames[i], layout->frame.code, ADDRESS(fake.code));
        put(fake.frames[i], layout->frame.instruction, ADDRESS(fake.code) + layout->code.bytecode + 2 * (i + 1));
    }
    return 0;
}

static void assert_walk(int capacity, int count, enum python_end end)
{
    struct python_list walked = python_walk(&reader, ADDRESS(fake.threads[0]), frames, capacity);

    assert_int_equal(walked.count, count);
    assert_int_equal(walked.end, end);
}

static void a_stack_is_truncated_only_if_a_frame_is_left_out(void **state)
{
    (void)state;
    assert_walk(LENGTH, LENGTH, PYTHON_COMPLETE);
    assert_walk(LENGTH - 1, LENGTH - 1, PYTHON_TRUNCATED);
}

static void an_incomplete_frame_is_hidden(void **state)
{
    (void)state;
    put(fake.frames[0], reader.layout->frame.instruction, ADDRESS(fake.code) + reader.layout->code.bytecode);
    assert_walk(CAPACITY, LENGTH - 1, PYTHON_COMPLETE);
    assert_int_equal(frames[0].instruction, 4);
}

static void a_walk_stops_at_what_is_no_frame(void **state)
{
    const struct python_layout *layout = reader.layout;

    (void)state;
    put(fake.frames[3], layout->frame.previous, 8);
    assert_walk(CAPACITY, 4, PYTHON_BROKEN);
    put(fake.frames[3], layout->frame.instruction, ADDRESS(fake.code) + layout->code.bytecode + 2 * CODE_UNITS);
    assert_walk(CAPACITY, 3, PYTHON_BROKEN);
    put(fake.frames[2], layout->frame.code, ADDRESS(fake.string));
    assert_walk(CAPACITY, 2, PYTHON_BROKEN);
}

static void cycles_are_noticed(void **state)
{
    struct python_thread threads[CAPACITY];

    (void)state;
    put(fake.frames[LENGTH - 1], reader.layout->frame.previous, ADDRESS(fake.frames[1]));
    put(fake.threads[LENGTH - 1], reader.layout->thread.next, ADDRESS(fake.threads[1]));
    assert_int_equal(python_walk(&reader, ADDRESS(fake.threads[0]), frames, CAPACITY).end, PYTHON_BROKEN);
    assert_int_equal(python_threads(&reader, ADDRESS(fake.interpreter), threads, CAPACITY).end, PYTHON_BROKEN);
}

static void what_utf8_cannot_hold_is_replaced(void **state)
{
    const struct python_layout *layout = reader.layout;
    const uint32_t characters[] = {'a', 0, 0xD800, 0x110000, 'z'};
    char text[16];

    (void)state;
    put(fake.string_type, layout->type.flags, 1 << layout->type.string_bit);
    put(fake.string, layout->object.type, ADDRESS(fake.string_type));
    put(fake.string, layout->string.length, COUNT(characters));
    put(fake.string, layout->string.state, sizeof characters[0] << layout->string.kind_bit);
    put(fake.string, layout->string.data_pointer, ADDRESS(characters));
    assert_true(python_read_string(&reader, ADDRESS(fake.string), text, sizeof text));
    assert_string_equal(text, "a\uFFFD\uFFFD\uFFFDz");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_stack_is_truncated_only_if_a_frame_is_left_out, build_interpreter),
        cmocka_unit_test_setup(an_incomplete_frame_is_hidden, build_interpreter),
        cmocka_unit_test_setup(a_walk_stops_at_what_is_no_frame, build_interpreter),
        cmocka_unit_test_setup(cycles_are_noticed, build_interpreter),
        cmocka_unit_test_setup(what_utf8_cannot_hold_is_replaced, build_interpreter),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
