/* The store of stacks, when it is overwritten or damaged. */
#include "unit.h"

#include "base/arena.h"
#include "region/stacks.h"
#include "track/stack_records.h"

static uint32_t add_stack(int line)
{
    const uint32_t name = record_add(RECORD_NAME, 1, "train.py", sizeof "train.py");
    const struct stored_python_stack stack = {.frames = {{name, name, line}}};

    return record_add(RECORD_PYTHON_STACK, 2, &stack, offsetof(struct stored_python_stack, frames[1]));
}

static int64_t line_of(uint32_t id)
{
    struct stack_trace trace;

    arena_open();

    const bool is_known = describe_noted_stack(&trace, &(struct region_reader){.region = region}, id);
    const int64_t line = is_known ? trace.python.items[0].line : UNKNOWN;
    arena_close();
    return line;
}

static void damage_never_gives_another_line(void **unused)
{
    const uint32_t id = add_stack(40);
    uint8_t *record = region->stacks.ring[record_unit(id)];
    int noticed = 0;

    (void)unused;
    for (int bit = 0; bit < STORE_UNIT * 8; bit++) {
        record[bit / 8] ^= 1 << bit % 8;
        noticed += line_of(id) == UNKNOWN;
        assert_true(line_of(id) == UNKNOWN || line_of(id) == 40);
        record[bit / 8] ^= 1 << bit % 8;
    }
    assert_true(noticed > 0);
    assert_int_equal(line_of(id), 40);
    assert_int_equal(line_of(id + 1), UNKNOWN);
    assert_int_equal(line_of(UINT32_MAX), UNKNOWN);
}

static void a_stack_that_takes_the_same_place_has_another_id(void **unused)
{
    const uint32_t first = add_stack(1);
    uint32_t later = 0;

    (void)unused;
    while (later < first + STORE_UNITS)
        later = add_stack(2);
    assert_int_equal(record_unit(later), record_unit(first));
    assert_int_equal(line_of(first), UNKNOWN);
    assert_int_equal(line_of(later), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_never_gives_another_line),
        cmocka_unit_test(a_stack_that_takes_the_same_place_has_another_id),
    };

    return region_open() ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
