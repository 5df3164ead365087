/* The ledger of memory and its map, against a list of everything that was ever allocated. */
#include "unit.h"

#include "base/arena.h"
#include "region/memory_map.h"
#include "track/history.h"
#include "track/memory.h"

#include <stdlib.h>

enum {
    STEPS = 6000,
    LOOKUPS = 8,
    SLOTS = 24, /* each half of them is for allocations, or for mappings that may lie side by side */
    SLOT_SIZE = 2 * MIB
};

struct life {
    uint64_t start;
    int64_t bytes;
    uint64_t born;
    uint64_t died;  /* 0 while it lives */
    int free_count; /* at its death */
    bool is_released;
};

static struct life lives[STEPS];
static int life_count;
static struct life *living[SLOTS];
static int free_count;
static unsigned seed = 1;

static uint64_t below(uint64_t bound)
{
    return (uint64_t)rand_r(&seed) % bound;
}

static bool is_for_mappings(uint64_t address)
{
    return address > SLOTS / 2 * SLOT_SIZE;
}

static uint64_t handle_of(const struct life *life)
{
    return (uint64_t)(life - lives) + 1;
}

static void release(struct life *life)
{
    if (!life->is_released)
        memory_release(handle_of(life));
    life->is_released = true;
}

static struct life *begin_life(struct thread *thread, uint64_t address)
{
    struct life *life = &lives[life_count++];

    *life = (struct life){.start = address, .bytes = SLOT_SIZE};
    if (is_for_mappings(address)) {
        memory_allocate(thread, ENTRY_PHYSICAL, handle_of(life), life->bytes, 0);
        memory_map(address, life->bytes, handle_of(life));
        if (below(2))
            release(life);
    } else {
        life->bytes -= (int64_t)below(SLOT_SIZE);
        memory_allocate(thread, ENTRY_MEMORY, address, life->bytes, 0);
    }
    life->born = region->epoch;
    return life;
}

/* Says whether it ended: a free is booked before the call, and taken back if that fails. */
static bool end_life(struct thread *thread, struct life *life)
{
    uint64_t before = region->epoch;

    life->free_count = ++free_count;
    if (is_for_mappings(life->start)) {
        memory_unmap(thread, life->start, life->bytes);
        release(life);
    } else {
        memory_free(thread, life->start);
        if (below(4) == 0) {
            memory_take_back(life->start, before);
            return false;
        }
    }
    life->died = region->epoch;
    return true;
}

static const struct life *latest_at(uint64_t address, uint64_t epoch)
{
    for (int i = life_count - 1; i >= 0; i--) {
        if (address - lives[i].start < (uint64_t)lives[i].bytes && lives[i].born <= epoch)
            return lives[i].died && free_count - lives[i].free_count >= FREE_RING ? NULL : &lives[i];
    }
    return NULL;
}

static bool was_alive(const struct life *life, uint64_t epoch)
{
    return life && (!life->died || life->died > epoch);
}

static void compare_lookup(const struct memory_map *map, uint64_t address, uint64_t epoch)
{
    const struct range *range = memory_map_find(map, address, epoch);
    const struct life *life = latest_at(address, epoch);

    assert_int_equal(range ? range->allocated_epoch : 0, life ? life->born : 0);
    if (!life || !range)
        return;

    uint64_t end = life->start + (uint64_t)life->bytes;
    while (is_for_mappings(life->start) && was_alive(latest_at(end, epoch), epoch))
        end += SLOT_SIZE;
    assert_int_equal(range->start, life->start);
    assert_int_equal(range_was_live(range, epoch), was_alive(life, epoch));
    assert_int_equal(memory_map_end(map, range, epoch, UINT64_MAX), end);
}

static void compare(void)
{
    int64_t bytes = 0;

    for (int slot = 0; slot < SLOTS; slot++)
        bytes += living[slot] ? living[slot]->bytes : 0;
    assert_int_equal(region->device_bytes, bytes);

    arena_open();
    struct memory_map map = memory_map_make(&(struct region_reader){.region = region});
    for (int i = 0; i < LOOKUPS; i++) {
        uint64_t age = below(region->epoch) % (4 * FREE_RING);

        compare_lookup(&map, below((SLOTS + 2) * SLOT_SIZE), region->epoch - age);
    }
    arena_close();
}

static void any_address_at_any_epoch_is_what_it_was(void **state)
{
    struct thread *thread = history_join();

    (void)state;
    for (int step = 0; step < STEPS; step++) {
        uint64_t slot = below(SLOTS);

        if (!living[slot])
            living[slot] = begin_life(thread, (slot + 1) * SLOT_SIZE);
        else if (end_life(thread, living[slot]))
            living[slot] = NULL;
        compare();
    }
    assert_true(free_count > 2 * FREE_RING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_address_at_any_epoch_is_what_it_was)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
