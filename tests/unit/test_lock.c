#include "unit.h"

#include "base/pages.h"
#include "support/lock.h"
#include "support/permanent.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

enum {
    THREADS = 4,
    ROUNDS = 20000,
    /* Longer than any test may run, so a wait that should not begin shows as a hang. */
    AN_HOUR = 3600 * 1000
};

static struct lock lock;
static int counted;

static void *on_another_thread(void *(*run)(void *))
{
    pthread_t thread;
    void *result = NULL;

    assert_int_equal(pthread_create(&thread, NULL, run, NULL), 0);
    pthread_join(thread, &result);
    return result;
}

static void on_several_threads(void *(*run)(void *), void *results[THREADS])
{
    pthread_t threads[THREADS];

    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run, (void *)(i + 1)), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], &results[i]);
}

static void *count(void *unused)
{
    for (int round = 0; round < ROUNDS && lock_take(&lock, AN_HOUR); round++) {
        int before = counted;

        if (round % 1000 == 0)
            sched_yield();
        counted = before + 1;
        lock_release(&lock);
    }
    return unused;
}

static void one_thread_owns_it_at_a_time(void **state)
{
    void *results[THREADS];

    (void)state;
    on_several_threads(count, results);
    assert_int_equal(counted, THREADS * ROUNDS);
}

static volatile sig_atomic_t was_refused;

static void take_in_handler(int signal)
{
    (void)signal;
    was_refused = !lock_take(&lock, AN_HOUR) && lock_is_mine(&lock);
}

static void a_handler_that_interrupts_the_owner_is_refused(void **state)
{
    (void)state;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = take_in_handler}, NULL);
    assert_true(lock_take(&lock, 0));
    raise(SIGUSR1);
    assert_true(was_refused);
    lock_release(&lock);
    assert_false(lock_is_mine(&lock));
}

static void *wait_in_vain(void *unused)
{
    errno = EDOM;

    bool gave_up = !lock_take_unless_overdue(&lock, 20) && !lock_take_unless_overdue(&lock, AN_HOUR);
    return gave_up && errno == EDOM && !lock_is_mine(&lock) ? &lock : unused;
}

static void *take_and_leave(void *unused)
{
    return lock_take(&lock, 0) ? &lock : unused;
}

static void a_stuck_owner_costs_one_wait_and_a_reset_frees_the_lock(void **state)
{
    (void)state;
    assert_non_null(on_another_thread(take_and_leave));
    assert_non_null(on_another_thread(wait_in_vain));
    lock_reset(&lock);
    assert_true(lock_take(&lock, 0));
    lock_release(&lock);
}

static void a_wait_for_a_count_ends_either_way(void **state)
{
    _Atomic uint32_t busy = 1;

    (void)state;
    assert_false(wait_for_zero(&busy, 5));
    busy = 0;
    assert_true(wait_for_zero(&busy, AN_HOUR));
}

/* Returns NULL if a block was not fresh, or another thread has written to it. */
static void *fill_blocks(void *mark)
{
    unsigned char *blocks[500];

    for (size_t i = 0; i < COUNT(blocks); i++) {
        if (!(blocks[i] = permanent_allocate(i * 7 + 1)) || blocks[i][0] || blocks[i][i * 7])
            return NULL;
        memset(blocks[i], (int)(uintptr_t)mark, i * 7 + 1);
    }
    for (size_t i = 0; i < COUNT(blocks); i++) {
        if (blocks[i][0] != (uintptr_t)mark || blocks[i][i * 7] != (uintptr_t)mark)
            return NULL;
    }
    return mark;
}

static void permanent_blocks_never_overlap(void **state)
{
    void *results[THREADS];

    (void)state;
    on_several_threads(fill_blocks, results);
    for (int i = 0; i < THREADS; i++)
        assert_non_null(results[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_thread_owns_it_at_a_time),
        cmocka_unit_test(a_handler_that_interrupts_the_owner_is_refused),
        cmocka_unit_test(a_stuck_owner_costs_one_wait_and_a_reset_frees_the_lock),
        cmocka_unit_test(a_wait_for_a_count_ends_either_way),
        cmocka_unit_test(permanent_blocks_never_overlap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
