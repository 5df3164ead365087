#include "track/own_thread.h"

#include "base/system.h"
#include "support/signals.h"
#include "track/objects.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 * KIB,
    NO_THREAD = 0,
    STARTING = -1,
    SHORTEST_SLEEP = SECOND / 20000,
    LONGEST_SLEEP = SECOND / 20
};

/* A report may wait 5 s for stderr. */
#define LONGEST_WAIT (6 * SECOND)

static struct started_thread {
    void (*_Atomic run)(void);
    _Atomic int id;
} threads[OWN_THREADS];

static _Atomic uint32_t users;
static THREAD_LOCAL enum {
    NOT_YET_USER,
    USER,
    NO_LONGER_USER
} this_user;

/* Hazard: glibc takes the program's thread-local variables out of the stack that is asked for, and has only a private
 * function to say how much that is. */
static size_t room_for_thread_locals(void)
{
    size_t (*least_stack)(const pthread_attr_t *attributes);
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    return FIND_FUNCTION(least_stack, object_at((uintptr_t)pthread_attr_setstacksize), "__pthread_get_minstack")
               ? least_stack(&attributes)
               : 0;
}

static void *begin(void *argument)
{
    struct started_thread *thread = argument;

    thread->id = thread_id();
    thread->run();
    return NULL;
}

bool own_thread_may_start(void)
{
    return this_user == USER && !must_be_signal_safe;
}

/* The thread has its creator's mask of signals from its first instruction. */
bool own_thread_start(enum own_thread which, void (*run)(void))
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    sigset_t program_mask;

    threads[which].run = run;
    threads[which].id = STARTING;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE + room_for_thread_locals());
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &program_mask);

    bool has_started = pthread_create(&thread, &attributes, begin, &threads[which]) == 0;
    if (!has_started)
        threads[which].id = NO_THREAD;
    pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
    pthread_attr_destroy(&attributes);
    return has_started;
}

static void sleep_while_users_are(uint32_t count, int64_t nanoseconds)
{
    syscall(SYS_futex, &users, FUTEX_WAIT_PRIVATE, count, &(struct timespec){.tv_nsec = nanoseconds}, NULL, 0);
}

void own_thread_sleep(int64_t nanoseconds)
{
    const uint32_t count = users;

    if (count > 0)
        sleep_while_users_are(count, nanoseconds);
}

bool own_threads_are_needed(void)
{
    return users > 0;
}

/* Hazard: a destructor may use CUDA in glibc's last round, after which none of ours would be called. */
void own_threads_add_user(void)
{
    if (this_user == NOT_YET_USER) {
        this_user = USER;
        users++;
    }
}

/* Only the kernel can say that a thread is past the point where glibc counts it out. Its id may then be reused. */
static bool is_alive(struct started_thread *thread)
{
    int id = thread->id;

    if (id == NO_THREAD || id == STARTING)
        return id == STARTING;
    return (id != thread_id() && syscall(SYS_tgkill, getpid(), id, 0) == 0) ||
           !atomic_compare_exchange_strong(&thread->id, &id, NO_THREAD);
}

static void wait_for_own_threads(void)
{
    int64_t waited = 0;

    syscall(SYS_futex, &users, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    for (struct started_thread *thread = threads; thread < threads + OWN_THREADS; thread++) {
        while (!own_threads_are_needed() && is_alive(thread) && waited < LONGEST_WAIT) {
            const int64_t sleep = waited < LONGEST_SLEEP ? waited + SHORTEST_SLEEP : LONGEST_SLEEP;

            sleep_while_users_are(0, sleep);
            waited += sleep;
        }
    }
}

/* Hazard: after pthread_exit the program's exit handlers run on whichever thread ends last, and ours have small stacks
 * and take no signal. So the last user waits for them. */
void own_threads_remove_user(void)
{
    const int program_errno = errno;
    const bool was_user = this_user == USER;

    this_user = NO_LONGER_USER;
    if (was_user && --users == 0)
        wait_for_own_threads();
    errno = program_errno;
}

void own_threads_after_fork(void)
{
    users = this_user == USER;
    for (struct started_thread *thread = threads; thread < threads + OWN_THREADS; thread++)
        thread->id = NO_THREAD;
}
