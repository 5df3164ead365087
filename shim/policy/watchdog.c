#include "policy/watchdog.h"

#include "base/arena.h"
#include "base/system.h"
#include "capture/hang.h"
#include "policy/hangs.h"
#include "region/hang.h"
#include "region/ring.h"
#include "support/floats.h"
#include "support/lock.h"
#include "support/settings.h"
#include "track/clock.h"
#include "track/own_thread.h"
#include "track/region.h"

#include <stdatomic.h>
#include <sys/prctl.h>

enum {
    MILLISECONDS_FOR_LOCK = 6000,
    MOST_REPORTS = 16
};

#define LONGEST_SLEEP (SECOND / 2)
#define LONGEST_TIME_BETWEEN_SAMPLES (3 * SECOND)
#define LONGEST_GAP_IN_POLLS (30 * SECOND)
#define USUAL_GAP_IN_POLLS (2 * SECOND)

/* Loading code is work for the host, which for NCCL's kernels took over 5 s on a busy machine. */
#define TIME_TO_LOAD_CODE (30 * SECOND)

/* A program that gives up a wait by aborting its communicator has not gone on until it has worked for this long. */
#define TIME_TO_RECOVER (30 * SECOND)

/* What was seen of a thread at the last look. */
struct watch {
    uint64_t sequence;
    uint64_t submitted; /* the sequence of its latest call that may have given the GPU work */
    uint64_t call;      /* that it waits in, or its first poll; 0 if it does not wait */
    int64_t poll_time;
    int64_t duration;
    int64_t since_poll; /* which counts only if the next is not ready either */
    int64_t set_aside;  /* the duration before that, likewise */
    int64_t poll_interval;
    bool is_polling;
    bool is_loading_code;
    bool is_reported;
};

/* The lock is for the look at the process's end. */
static struct watchdog {
    struct lock lock;
    atomic_bool has_started;
    atomic_bool is_running;
    struct watch *watches;
    struct wait wait;
    const struct watch *reported;
    struct running_sample running; /* the latest that showed any launch */
    int64_t since_sample;
    int64_t limit;
    int64_t still_to_recover;
    uint32_t aborts;
} watchdog;

static int64_t smaller(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

/* A wild write into the region must not make this thread the one that crashes the program. */
static uint32_t thread_count(void)
{
    return (uint32_t)smaller(region->threads_used, MOST_THREADS);
}

static const struct call *call_at_depth(const struct thread *thread, uint32_t depth)
{
    return &thread->calls[thread->open[depth % MOST_DEPTH].slot % CALL_RING];
}

/* Returns whether the thread has given the GPU work since the last look. */
static bool note_submissions(struct watch *watch, const struct thread *thread)
{
    uint64_t before = watch->submitted;

    if (thread->sequence == watch->sequence)
        return false;
    watch->sequence = thread->sequence;
    for (size_t i = 0; i < ring_used(thread->next_slot, CALL_RING); i++) {
        uint64_t sequence = ring_stamp(&thread->calls[i]);

        if (sequence > watch->submitted && call_may_submit(&thread->calls[i]))
            watch->submitted = sequence;
    }
    return watch->submitted != before;
}

/* The compilers work on the host, for as long as they need. */
static uint64_t call_in_flight(const struct thread *thread)
{
    const struct call *call = thread->depth > 0 ? call_at_depth(thread, 0) : NULL;

    return call && call->state == CALL_IN_FLIGHT && call->meaning.library != LIBRARY_NVRTC &&
                   call->meaning.library != LIBRARY_NVJITLINK
               ? ring_stamp(call)
               : 0;
}

static bool is_loading_code(const struct thread *thread)
{
    const uint32_t depth = thread->depth;
    const enum role role = depth > 0 ? call_at_depth(thread, depth - 1)->meaning.role : ROLE_NONE;

    return role == ROLE_LOADS_CODE || role == ROLE_NAMES_KERNEL || role == ROLE_ALIASES_KERNEL;
}

/* A poll that succeeds leaves no trace, so a wait is over once the next is long overdue. If that comes after all, and
 * is not ready either, the wait has lasted all along. */
static void follow_polls(struct watch *watch, bool has_polled, int64_t elapsed)
{
    watch->since_poll += elapsed;
    if (has_polled) {
        watch->poll_interval = watch->since_poll;
        watch->duration += watch->set_aside + watch->since_poll;
        watch->set_aside = watch->since_poll = 0;
    } else if (watch->duration > 0 &&
               watch->since_poll > 2 * watch->poll_interval + smaller(settings()->hang_limit, USUAL_GAP_IN_POLLS)) {
        watch->set_aside = watch->duration;
        watch->duration = 0;
        watch->is_reported = false;
    }
}

static void restart(struct watch *watch, uint64_t call, bool is_polling)
{
    watch->call = call;
    watch->is_polling = is_polling;
    watch->duration = watch->since_poll = watch->set_aside = 0;
    watch->is_reported = false;
}

/* A call is stuck whatever other threads do. What is polled may have been given new work by any of them. */
static void follow(struct watch *watch, const struct thread *thread, bool has_submitted, bool any_has_submitted,
                   int64_t elapsed)
{
    struct poll poll = thread->poll;
    uint64_t call = thread->taken && !has_submitted ? call_in_flight(thread) : 0;
    bool has_polled = poll.time != watch->poll_time;
    bool is_stuck_in_call = call && !has_polled && call > poll.latest_call;
    bool still_polls = watch->is_polling && poll.first_call == watch->call && !is_stuck_in_call &&
                       clock_coarse() - poll.time < LONGEST_GAP_IN_POLLS;

    watch->poll_time = poll.time;
    watch->is_loading_code = call && is_loading_code(thread);
    if (!watch->is_polling && call && call == watch->call) {
        watch->duration += elapsed;
    } else if (still_polls && !any_has_submitted) {
        follow_polls(watch, has_polled, elapsed);
    } else if (has_polled && !any_has_submitted) {
        restart(watch, poll.first_call, true);
    } else {
        restart(watch, call, false);
    }
}

/* Returns whether any thread has given the GPU work. */
static bool follow_threads(int64_t elapsed)
{
    uint32_t count = thread_count();
    bool has_submitted[MOST_THREADS];
    bool any_has_submitted = false;

    for (uint32_t i = 0; i < count; i++)
        any_has_submitted |= has_submitted[i] = note_submissions(&watchdog.watches[i], &region->threads[i]);
    for (uint32_t i = 0; i < count; i++)
        follow(&watchdog.watches[i], &region->threads[i], has_submitted[i], any_has_submitted, elapsed);
    return any_has_submitted;
}

static const struct watch *longest_unreported(void)
{
    const struct watch *longest = watchdog.watches;

    for (const struct watch *watch = watchdog.watches; watch < watchdog.watches + thread_count(); watch++) {
        if (!watch->is_reported && (longest->is_reported || watch->duration > longest->duration))
            longest = watch;
    }
    return longest;
}

static void take_as_wait(const struct watch *watch)
{
    watchdog.wait.duration = watch->duration;
    watchdog.wait.call = watch->call;
    watchdog.wait.thread = region->threads[watch - watchdog.watches].id;
    watchdog.wait.is_polling = watch->is_polling;
}

static void publish_wait(void)
{
    ring_write(&region->progress.wait, &watchdog.wait, sizeof watchdog.wait, ++watchdog.wait.stamp);
}

/* The threads that wait by now are taken to wait for the same thing. */
static void report(const struct watch *longest)
{
    take_as_wait(longest);
    watchdog.wait.is_overdue = true;
    watchdog.reported = longest;
    for (uint32_t i = 0; i < thread_count(); i++)
        watchdog.watches[i].is_reported = watchdog.watches[i].duration > 0;
    publish_wait();
    report_hang();
    watchdog.wait.reports++;
}

static bool have_launch_in_common(const struct running_sample *one, const struct running_sample *other)
{
    for (uint32_t i = 0; i < one->count * other->count; i++) {
        if (one->orders[i / other->count] == other->orders[i % other->count])
            return true;
    }
    return false;
}

/* A long queue of kernels keeps one call waiting too. Where the channels can be read, they tell the two apart. */
static void follow_gpu(struct running_sample *now)
{
    sample_running_launches(now);
    if (now->count == 0)
        return;
    if (watchdog.running.count > 0 && !have_launch_in_common(now, &watchdog.running)) {
        for (uint32_t i = 0; i < thread_count(); i++) {
            if (!watchdog.watches[i].is_reported)
                watchdog.watches[i].duration = watchdog.watches[i].set_aside = 0;
        }
    }
    watchdog.running = *now;
}

/* Loading code also waits for any kernel that is running. */
static bool is_due(const struct watch *watch)
{
    bool may_be_at_work = watch->is_loading_code && watchdog.running.count == 0 && watch->duration < TIME_TO_LOAD_CODE;

    return !watch->is_reported && !may_be_at_work && watch->duration >= watchdog.limit &&
           watchdog.wait.reports < MOST_REPORTS;
}

/* What takes more than a look at the region is done seldom, and never while the program gives the GPU work. */
static void take_samples(const struct watch *longest, bool has_worked, int64_t elapsed)
{
    const bool waits = !longest->is_reported && longest->duration > 0;
    struct running_sample now = {0};

    watchdog.since_sample = has_worked && !waits ? 0 : watchdog.since_sample + elapsed;
    if (has_worked && !waits)
        watchdog.running.count = 0;
    if (has_worked || waits)
        forget_idle_threads();
    if (!is_due(longest) && watchdog.since_sample < smaller(settings()->hang_limit / 4, LONGEST_TIME_BETWEEN_SAMPLES))
        return;
    watchdog.since_sample = 0;
    if (waits)
        follow_gpu(&now);
    else if (!watchdog.wait.is_overdue)
        capture_idle_threads();
    if (is_due(longest))
        watchdog.wait.running = now;
}

static void resume(void)
{
    report_resumption(watchdog.wait.duration);
    watchdog.limit = 2 * watchdog.wait.duration > watchdog.limit ? 2 * watchdog.wait.duration : watchdog.limit;
    watchdog.wait.is_overdue = false;
    watchdog.wait.duration = 0;
    watchdog.wait.resumptions++;
}

/* A wait also ends when the program aborts its communicator, or the GPU faults, or the call fails. */
static bool was_given_up(void)
{
    uint32_t aborts = region->progress.aborts;
    bool has_aborted = aborts != watchdog.aborts;
    bool has_failed = region->last_printed.time > clock_now(CLOCK_MONOTONIC) - 4 * LONGEST_SLEEP;

    watchdog.aborts = aborts;
    return watchdog.wait.duration > 0 && (has_aborted || has_failed || region->faulted);
}

static void look(int64_t elapsed)
{
    bool has_worked = follow_threads(elapsed);
    const struct watch *longest = longest_unreported();

    take_samples(longest, has_worked, elapsed);
    if (was_given_up())
        watchdog.still_to_recover = TIME_TO_RECOVER;
    else if (has_worked)
        watchdog.still_to_recover -= smaller(elapsed, watchdog.still_to_recover);

    if (is_due(longest))
        report(longest);
    else if (watchdog.wait.is_overdue && watchdog.reported->is_reported)
        take_as_wait(watchdog.reported);
    else if (watchdog.wait.is_overdue && !watchdog.still_to_recover)
        resume();
    else if (!watchdog.still_to_recover && !longest->is_reported)
        take_as_wait(longest);
    publish_wait();
}

/* A thread that comes meanwhile either finds that none is running, or is found. */
static bool goes_on(void)
{
    if (own_threads_are_needed())
        return true;
    watchdog.is_running = false;
    return own_threads_are_needed() && !atomic_exchange(&watchdog.is_running, true);
}

/* A sleep that took far too long was a suspension, which is no part of any wait. */
static void watch_process(void)
{
    const int64_t sleep = smaller(settings()->hang_limit / 4, LONGEST_SLEEP);

    prctl(PR_SET_NAME, "cudiag-watchdog");
    float_state_swap(USUAL_FLOAT_STATE);
    for (int64_t before = clock_now(CLOCK_MONOTONIC), now; goes_on(); before = now) {
        own_thread_sleep(sleep);
        now = clock_now(CLOCK_MONOTONIC);
        if (!lock_take(&watchdog.lock, 0))
            continue;
        arena_open();
        look(smaller(now - before, 2 * sleep));
        arena_close();
        lock_release(&watchdog.lock);
    }
}

void watchdog_note_thread(void)
{
    if (watchdog.watches && own_thread_may_start() && !atomic_exchange(&watchdog.is_running, true))
        region->progress.has_watchdog = own_thread_start(WATCHDOG_THREAD, watch_process);
}

bool watchdog_has_started(void)
{
    return watchdog.has_started;
}

void watchdog_start(void)
{
    if (atomic_exchange(&watchdog.has_started, true))
        return;
    capture_for_hang();
    watchdog.limit = settings()->hang_limit;
    if (watchdog.limit == 0)
        return;
    watchdog.watches = pages_map(MOST_THREADS * sizeof *watchdog.watches);
    watchdog_note_thread();
}

void watchdog_finish(int status)
{
    if (!watchdog.wait.is_overdue || !lock_take(&watchdog.lock, MILLISECONDS_FOR_LOCK))
        return;
    follow_threads(0);

    bool has_ended = watchdog.wait.is_overdue && !watchdog.reported->is_reported;
    bool has_ended_well = has_ended && !watchdog.still_to_recover && !was_given_up();
    /* A last poll that succeeds leaves no trace. */
    if (has_ended_well || (status == 0 && (has_ended || (watchdog.wait.is_overdue && watchdog.wait.is_polling))))
        resume();
    publish_wait();
    lock_release(&watchdog.lock);
}

void watchdog_after_fork(void)
{
    pages_unmap(watchdog.watches, MOST_THREADS * sizeof *watchdog.watches);
    watchdog = (struct watchdog){0};
}
