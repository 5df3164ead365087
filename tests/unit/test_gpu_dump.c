#include "unit.h"

#include "base/system.h"
#include "capture/gpu_dump.h"

#include <elf.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    PIECE = 64 * KIB,
    PIECES = 64,
    ROUNDS = 200
};

static const char piece[PIECE];
static const Elf64_Ehdr header = {
    .e_ident = ELFMAG, .e_shoff = sizeof(Elf64_Ehdr) + (size_t)PIECES * PIECE - sizeof(Elf64_Shdr), .e_shnum = 1};

static bool write_pieces(FILE *stream, int count)
{
    while (count > 0 && fwrite(piece, 1, sizeof piece, stream) == sizeof piece)
        count--;
    return count == 0;
}

static FILE *begin_dump(void)
{
    FILE *stream = gpu_dump_open(DUMP_PATH, "wb");

    assert_non_null(stream);
    assert_int_equal(fwrite(&header, 1, sizeof header, stream), sizeof header);
    return stream;
}

static void a_forgotten_stream_fails_and_leaves_the_next_dump_alone(void **state)
{
    FILE *forgotten = begin_dump();

    (void)state;
    gpu_dump_forget();

    FILE *next = begin_dump();
    assert_false(write_pieces(forgotten, 1));
    fclose(forgotten);
    assert_true(write_pieces(next, PIECES - 1));
    assert_false(gpu_dump_exists());
    assert_false(write_pieces(next, 1));
    assert_true(gpu_dump_exists());
    fclose(next);
    gpu_dump_forget();
}

static void a_partial_dump_is_freed_when_it_is_closed_or_forgotten(void **state)
{
    FILE *stream = begin_dump();
    int64_t with_dump = address_space_used();

    (void)state;
    fclose(stream);
    assert_true(address_space_used() <= with_dump - (int64_t)PIECES * PIECE);
    gpu_dump_forget();

    stream = begin_dump();
    with_dump = address_space_used();
    gpu_dump_forget();
    assert_true(address_space_used() <= with_dump - (int64_t)PIECES * PIECE);
    fclose(stream);
}

static atomic_bool is_writing;

static void *write_as_driver(void *stream)
{
    write_pieces(stream, 1);
    is_writing = true;
    write_pieces(stream, PIECES);
    fclose(stream);
    return NULL;
}

static void a_reset_may_come_while_the_driver_writes(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t driver;

        is_writing = false;
        assert_int_equal(pthread_create(&driver, NULL, write_as_driver, begin_dump()), 0);
        while (!is_writing)
            sched_yield();
        gpu_dump_forget();
        pthread_join(driver, NULL);
        assert_false(gpu_dump_exists());
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forgotten_stream_fails_and_leaves_the_next_dump_alone),
        cmocka_unit_test(a_partial_dump_is_freed_when_it_is_closed_or_forgotten),
        cmocka_unit_test(a_reset_may_come_while_the_driver_writes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
