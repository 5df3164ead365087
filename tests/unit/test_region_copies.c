/* Copies of several processes' regions, open at once. */
#include "unit.h"

#include "base/arena.h"
#include "region/copy.h"
#include "region/snapshot.h"
#include "track/history.h"
#include "track/ledger.h"
#include "track/memory.h"
#include "track/work.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    KERNEL = 7
};

/* Starts afresh, as a forked child does, and gives the same handle another name each time. */
static struct region *copy_after_launching(const char *name, int64_t bytes)
{
    history_after_fork();
    region_after_fork();

    struct thread *thread = history_join();
    struct call *call = history_open(thread, (uint64_t)__builtin_frame_address(0));
    call->function = FUNCTION_cublasLtMatmul_0;
    call->meaning = (struct meaning){LIBRARY_DRIVER, ROLE_LAUNCHES, {0, NO_OPERAND, NO_OPERAND}, NO_OPERAND};
    call->words[0] = KERNEL;
    history_publish(thread, call);
    ledger_enter(region, ENTRY_KERNEL, KERNEL)->kernel.name = region_keep_name(name, LONGEST_NAME);
    work_launch(thread, call);
    memory_allocate(thread, ENTRY_MEMORY, GIB, bytes, 0);

    const char *error;
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    struct region *copy = region_copy(memory, (int64_t)region, &error);
    close(memory);
    assert_null(error);
    return copy;
}

static void take_snapshot(struct snapshot *snapshot, const struct region *copy)
{
    const struct region_reader reader = {.region = copy};
    struct thread_state state;

    thread_state_take(&state, &reader, &copy->threads[0], open_call(&copy->threads[0], 0));
    snapshot_add_state(snapshot_init(snapshot), &reader, &state, false);
}

static void assert_shows(const struct snapshot *snapshot, const char *name, int64_t bytes)
{
    assert_string_equal(snapshot->call.kernel, name);
    assert_int_equal(snapshot->kernels.launched.count, 1);
    assert_string_equal(snapshot->kernels.launched.items[0].name, name);
    assert_int_equal(snapshot->owners.count, 1);
    assert_int_equal(snapshot->owners.items[0].bytes, bytes);
}

static void each_copy_gives_its_own_snapshot(void **state)
{
    struct region *copies[] = {copy_after_launching("gather", MIB), copy_after_launching("scatter", 2 * MIB)};
    struct snapshot snapshots[COUNT(copies)];

    (void)state;
    /* A reader that went to this process's own region would now follow a null pointer. */
    history_after_fork();
    region_after_fork();
    arena_open();
    take_snapshot(&snapshots[0], copies[0]);
    take_snapshot(&snapshots[1], copies[1]);
    assert_shows(&snapshots[0], "gather", MIB);
    region_free_copy(copies[0]);
    assert_shows(&snapshots[1], "scatter", 2 * MIB);
    region_free_copy(copies[1]);
    arena_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_copy_gives_its_own_snapshot)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
