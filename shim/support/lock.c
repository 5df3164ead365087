#include "support/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A lock's state is its owner's number, which is even, and this bit. One word changes both, so that a signal handler
 * never finds a lock that is taken and has no owner. */
enum {
    HAS_WAITERS = 1
};

enum {
    MILLISECOND = SECOND / 1000,
    LONGEST_SLEEP = 50 * MILLISECOND,
    POLLING_INTERVAL = MILLISECOND / 4
};

/* Unlike a thread's id, this costs no system call and stays right after a fork. */
static uint32_t own_number(void)
{
    static _Atomic uint32_t last_given;
    static THREAD_LOCAL uint32_t number;

    while (RARELY(!number))
        number = atomic_fetch_add_explicit(&last_given, 2, memory_order_relaxed);
    return number;
}

/* Another preload may wrap clock_gettime, and stop the clock. */
static int64_t kernel_time(void)
{
    struct timespec time = {0};

    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* Returns the time that counts against the bound. A sleep that overran was stopped, and so was the lock's owner. */
static int64_t sleep_while(const _Atomic uint32_t *word, uint32_t state, int64_t longest)
{
    int program_errno = errno;
    int64_t start = kernel_time();

    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, state, &(struct timespec){.tv_nsec = longest}, NULL, 0);

    int64_t slept = kernel_time() - start;
    errno = program_errno;
    return slept > 0 && slept < longest ? slept : longest;
}

static bool change(struct lock *lock, uint32_t from, uint32_t to)
{
    return atomic_compare_exchange_strong_explicit(&lock->state, &from, to, memory_order_acquire, memory_order_relaxed);
}

SELDOM static bool wait_and_take(struct lock *lock, int64_t time_left)
{
    /* Others may be asleep too, so whoever has waited leaves the bit set. */
    while (!change(lock, 0, own_number() | HAS_WAITERS)) {
        uint32_t state = atomic_load_explicit(&lock->state, memory_order_relaxed);

        if (!state || !change(lock, state, state | HAS_WAITERS))
            continue;
        if (time_left <= 0)
            return false;
        time_left -=
            sleep_while(&lock->state, state | HAS_WAITERS, time_left < LONGEST_SLEEP ? time_left : LONGEST_SLEEP);
    }
    return true;
}

bool lock_take(struct lock *lock, int64_t milliseconds)
{
    return change(lock, 0, own_number()) ||
           (milliseconds > 0 && !lock_is_mine(lock) && wait_and_take(lock, milliseconds * MILLISECOND));
}

bool lock_take_unless_overdue(struct lock *lock, int64_t milliseconds)
{
    if (lock_is_mine(lock))
        return false;

    bool taken = lock_take(lock, lock->is_overdue ? 0 : milliseconds);
    atomic_store_explicit(&lock->is_overdue, !taken, memory_order_relaxed);
    return taken;
}

void lock_release(struct lock *lock)
{
    if (RARELY(atomic_exchange_explicit(&lock->state, 0, memory_order_release) & HAS_WAITERS)) {
        int program_errno = errno;

        syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
        errno = program_errno;
    }
}

bool lock_is_mine(const struct lock *lock)
{
    return (atomic_load_explicit(&lock->state, memory_order_relaxed) & ~(uint32_t)HAS_WAITERS) == own_number();
}

void lock_reset(struct lock *lock)
{
    lock->is_overdue = false;
    atomic_store_explicit(&lock->state, 0, memory_order_relaxed);
}

bool wait_for_zero(const _Atomic uint32_t *counter, int64_t milliseconds)
{
    int64_t time_left = milliseconds * MILLISECOND;

    for (uint32_t count; (count = *counter); time_left -= sleep_while(counter, count, POLLING_INTERVAL)) {
        if (time_left <= 0)
            return false;
    }
    return true;
}
