/* A real GPU core dump, whole and damaged. Each copy ends at a page that can't be read. */
#include "unit.h"

#include "base/arena.h"
#include "dump/core_dump.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ROOM = 512 * KIB,
    ROUNDS = 20000,
    MOST_CHANGES = 8,
    ILLEGAL_ADDRESS = 700
};

static unsigned char original[ROOM];
static size_t original_size;
static unsigned char *fence;

static int unpack(void **state)
{
    FILE *unpacked = popen("xz -dc tests/recorded/wild.nvcudmp.xz", "r");
    unsigned char *pages = mmap(NULL, ROOM + getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    (void)state;
    original_size = fread(original, 1, sizeof original, unpacked);
    fence = pages + ROOM;
    return pclose(unpacked) != 0 || mprotect(fence, getpagesize(), PROT_NONE) != 0;
}

static unsigned char *copy_of_first(size_t size)
{
    return memcpy(fence - size, original, size);
}

/* Says whether it is the kernel that the whole dump names. */
static bool names_the_wild_kernel(const unsigned char *dump, size_t size)
{
    struct culprit culprit;

    arena_open();
    bool named = core_dump_find_culprit(dump, size, &culprit) && strcmp(culprit.kernel, "_Z4wildPfm") == 0;
    arena_close();
    assert_int_not_equal(culprit.status, 0);
    return named;
}

static void a_real_dump_names_the_kernel_the_block_and_the_fault(void **state)
{
    struct culprit culprit;

    (void)state;
    arena_open();
    assert_true(core_dump_find_culprit(copy_of_first(original_size), original_size, &culprit));
    assert_string_equal(culprit.kernel, "_Z4wildPfm");
    assert_true(culprit.has_block);
    assert_int_equal(culprit.block[0], 3);
    assert_int_equal(culprit.status, ILLEGAL_ADDRESS);
    arena_close();
}

static void a_truncated_dump_names_the_right_kernel_or_none(void **state)
{
    struct culprit culprit;

    (void)state;
    for (size_t size = 0; size < original_size; size += size < 256 ? 1 : 61) {
        arena_open();
        if (core_dump_find_culprit(copy_of_first(size), size, &culprit))
            assert_string_equal(culprit.kernel, "_Z4wildPfm");
        arena_close();
    }
}

/* Most of the dump is zeros that nothing reads, so the changes are made near the bytes that are not. */
static size_t choose_place(unsigned *seed)
{
    size_t place;

    do
        place = (size_t)rand_r(seed) % original_size;
    while (!original[place]);
    return (place + (size_t)rand_r(seed) % sizeof(uint64_t)) % (original_size - sizeof(uint64_t));
}

static void a_mutated_dump_is_read_within_its_bounds(void **state)
{
    static const uint64_t extremes[] = {0, 1, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX};
    unsigned char *dump = copy_of_first(original_size);
    unsigned seed = 1;
    int unharmed = 0;

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        for (int changes = 1 + round % MOST_CHANGES; changes > 0; changes--) {
            if (rand_r(&seed) % 2)
                dump[choose_place(&seed)] = (unsigned char)rand_r(&seed);
            else
                memcpy(dump + (choose_place(&seed) & ~3UL), &extremes[round % COUNT(extremes)], sizeof extremes[0]);
        }
        unharmed += names_the_wild_kernel(dump, original_size);
        copy_of_first(original_size);
    }
    /* Otherwise the changes missed all that is read, or left nothing to read. */
    assert_in_range(unharmed, 1, ROUNDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_real_dump_names_the_kernel_the_block_and_the_fault),
        cmocka_unit_test(a_truncated_dump_names_the_right_kernel_or_none),
        cmocka_unit_test(a_mutated_dump_is_read_within_its_bounds),
    };

    return cmocka_run_group_tests(tests, unpack, NULL);
}
