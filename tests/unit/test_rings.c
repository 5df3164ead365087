/* What a report sees of the rings that other threads write. */
#include "unit.h"

#include "base/arena.h"
#include "base/text.h"
#include "capture/own_region.h"
#include "region/describe.h"
#include "region/snapshot.h"
#include "track/error_text.h"
#include "track/history.h"
#include "track/ledger.h"
#include "track/memory.h"
#include "track/work.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    KERNELS = 7, /* no ring's length is a multiple of it, so a slot gets another kernel in each round */
    MANY_KERNELS = 100,
    WRITERS = 2,
    REPORTS = 20000,
    FRAME = 1000
};

static atomic_bool stop;
static atomic_int started;

static int fresh_region(void **state)
{
    history_after_fork();
    region_after_fork();
    if (!(*state = history_join()))
        return -1;
    stop = false;
    started = 0;
    for (int kernel = 1; kernel <= MANY_KERNELS; kernel++) {
        char name[16];

        snprintf(name, sizeof name, "%d", kernel);
        ledger_enter(region, ENTRY_KERNEL, kernel)->kernel.name = region_keep_name(name, sizeof name);
    }
    return 0;
}

static struct call *open_launch(struct thread *thread, int kernel, enum function function)
{
    struct call *call = history_open(thread, FRAME);

    call->function = function;
    call->meaning = (struct meaning){LIBRARY_DRIVER, ROLE_LAUNCHES, {0, NO_OPERAND, NO_OPERAND}, NO_OPERAND};
    call->words[0] = kernel;
    return call;
}

/* The function's number is the kernel's too, so that a launch checks itself. */
static void launch(struct thread *thread, int kernel)
{
    struct call *call = open_launch(thread, kernel, kernel);

    work_launch(thread, call);
    history_return(thread, call);
    history_close(thread, call);
}

/* A record besides this thread's own, as another thread would have. */
static struct thread *another_record(void)
{
    this_thread = NULL;
    return history_join();
}

static int kernel_in(const struct launched_kernel *described)
{
    return (int)strtol(described->name, NULL, 10);
}

static void assert_listed(const char *expected, bool more)
{
    const char *names = "";

    arena_open();

    struct unfinished_kernels kernels;
    describe_unfinished_kernels(&kernels, OWN_REGION, NO_DEVICE);
    EACH (kernel, kernels.launched)
        names = text_join(names, " ", kernel->name);
    assert_true(text_matches(names, expected));
    assert_int_equal(kernels.more, more);
    arena_close();
}

static void launches_of_all_threads_are_listed_the_latest_first(void **state)
{
    struct thread *threads[] = {*state, another_record(), another_record()};
    const int launchers[] = {2, 0, 0, 1, 2, 1, 0, 2};

    for (size_t i = 0; i < COUNT(launchers); i++)
        launch(threads[launchers[i]], (int)i + 1);
    assert_listed("8 7 6 5 4 3 2 1", false);
    launch(threads[1], 2);
    assert_listed("2 8 7 6 5 4 3 1", false);
}

static void a_long_list_is_cut_at_its_earliest_whichever_thread_came_first(void **state)
{
    for (int kernel = 1; kernel < MANY_KERNELS; kernel++)
        launch(*state, kernel);
    launch(another_record(), MANY_KERNELS);
    assert_listed("100 99 98 * 38 37", true);
}

static void order_holds_however_long_one_thread_launches_alone(void **state)
{
    struct thread *other = another_record();

    for (int count = (1 << 16) - 1; count <= 1 << 18; count += count % 2 ? 1 : count + 1) {
        for (int i = 0; i < count; i++)
            launch(*state, 1);
        launch(other, 2);
        assert_listed("2 1", true);
        launch(*state, 1);
        assert_listed("1 2", true);
    }
}

/* Its operands are null, which makes it a suspect. */
static void transform(struct thread *thread, int plan)
{
    bool per_thread;
    struct call *call = open_launch(thread, plan, api_find("cufftExecC2C", &per_thread));

    call->words[1] = call->words[2] = 0;
    work_launch(thread, call);
    history_return(thread, call);
    work_keep_operation(thread, call, 0);
    history_close(thread, call);
}

static void operations_are_in_the_order_of_launch_under_the_threads_that_made_them(void **state)
{
    struct thread *threads[] = {another_record(), *state};
    int plan = 0;

    for (int i = 0; i < 4; i++) {
        threads[i % 2]->id = i + 1;
        transform(threads[i % 2], i + 1);
    }
    arena_open();

    struct unfinished_operations operations;
    describe_operations(&operations, OWN_REGION, NO_DEVICE);
    EACH (suspect, operations.suspects) {
        assert_int_equal(argument_named(&suspect->call.arguments, "plan").integer, ++plan);
        assert_int_equal(suspect->call.thread, plan);
    }
    arena_close();
    assert_int_equal(plan, 4);
}

/* Returns how many of the entries that `look` found were torn. On a busy machine it takes fewer looks. */
static int race(void *(*write)(void *), void (*look)(int *whole, int *torn))
{
    pthread_t writers[WRITERS];
    int whole = 0;
    int torn = 0;

    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&writers[i], NULL, write, NULL), 0);
    while (started < WRITERS)
        sched_yield();

    int64_t end = clock_read(CLOCK_MONOTONIC) + 2 * SECOND;
    for (int i = 0; i < REPORTS || (!torn && clock_read(CLOCK_MONOTONIC) < end); i++) {
        arena_open();
        look(&whole, &torn);
        arena_close();
    }
    stop = true;
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    arena_open();
    look(&whole, &torn);
    arena_close();
    assert_true(whole > 0);
    return torn;
}

static void *keep_launching(void *unused)
{
    struct thread *thread = history_join();
    int first = 1 + KERNELS * started++;
    int count = 0;

    do
        launch(thread, first + (count = (count + 1) % KERNELS));
    while (!stop);
    return unused;
}

static void look_at_launches(int *whole, int *torn)
{
    struct unfinished_kernels kernels;

    describe_unfinished_kernels(&kernels, OWN_REGION, NO_DEVICE);
    EACH (kernel, kernels.launched)
        ++*(text_equal(kernel->launched_by, api_name(kernel_in(kernel))) ? whole : torn);
}

static void a_report_sees_whole_launches_while_threads_launch(void **state)
{
    (void)state;
    assert_int_equal(race(keep_launching, look_at_launches), 0);
}

/* Each line is one letter, over and over. */
static void *keep_logging(void *unused)
{
    char line[LONGEST_NAME - 1];
    int count = started++;

    do {
        memset(line, 'a' + (count = (count + 1) % KERNELS), sizeof line);
        error_text_add_driver_log(line, sizeof line);
    } while (!stop);
    return unused;
}

/* These writers have no record, so their lines are those of thread 0, outside any call. */
static void look_at_driver_log(int *whole, int *torn)
{
    static const struct thread nobody;
    const struct call call = {.function = 1,
                              .meaning = {.operands = {NO_OPERAND, NO_OPERAND, NO_OPERAND}, .handle = NO_OPERAND}};
    struct call_details details;

    describe_call_details(call_details_init(&details), OWN_REGION, &nobody, &call, false);
    EACH (line, details.driver_log)
        ++*(strspn(*line, (char[]){**line, '\0'}) == LONGEST_NAME - 1 ? whole : torn);
}

static void a_report_sees_whole_lines_while_the_driver_logs(void **state)
{
    (void)state;
    assert_int_equal(race(keep_logging, look_at_driver_log), 0);
}

static size_t resident_pages(void)
{
    static unsigned char is_resident[sizeof *region / (4 * KIB) + 1];
    size_t pages = 0;

    assert_int_equal(mincore(region, sizeof *region, is_resident), 0);
    for (size_t i = 0; i < sizeof is_resident; i++)
        pages += is_resident[i] & 1;
    return pages;
}

static void a_report_gives_no_hole_of_the_region_memory(void **state)
{
    struct call calls[CALL_RING];

    launch(*state, 1);

    size_t before = resident_pages();
    arena_open();
    history_copy(*state, calls, CALL_RING);
    describe_unfinished_kernels(&(struct unfinished_kernels){0}, OWN_REGION, NO_DEVICE);
    describe_operations(&(struct unfinished_operations){0}, OWN_REGION, NO_DEVICE);
    memory_was_freed_since(1, 1);
    memory_take_back(1, 1);
    arena_close();
    assert_int_equal(resident_pages(), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(launches_of_all_threads_are_listed_the_latest_first, fresh_region),
        cmocka_unit_test_setup(a_long_list_is_cut_at_its_earliest_whichever_thread_came_first, fresh_region),
        cmocka_unit_test_setup(order_holds_however_long_one_thread_launches_alone, fresh_region),
        cmocka_unit_test_setup(operations_are_in_the_order_of_launch_under_the_threads_that_made_them, fresh_region),
        cmocka_unit_test_setup(a_report_sees_whole_launches_while_threads_launch, fresh_region),
        cmocka_unit_test_setup(a_report_sees_whole_lines_while_the_driver_logs, fresh_region),
        cmocka_unit_test_setup(a_report_gives_no_hole_of_the_region_memory, fresh_region),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
