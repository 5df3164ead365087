/* A signal waits in a queue until it is known whether the command got it too. Each waits for the same time, so a burst
 * keeps its order and its spacing. */
#include "run/relay.h"

#include "base/system.h"
#include "command/processes.h"
#include "command/signals.h"
#include "run/job_control.h"
#include "run/observer.h"
#include "run/watch.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    QUEUE_LENGTH = 1024, /* further signals wait in the kernel */
    MOST_GENERATIONS = 64
};

#define BETWEEN_RETRIES (SECOND / 100)

enum source {
    FROM_OUTSIDE,
    FROM_DESCENDANT, /* of the command, or the command itself */
    FROM_ORPHAN      /* a process of the job that has lost its parents */
};

static struct arrival {
    siginfo_t signal;
    int64_t due_at;
    enum source source;
    bool is_cancelled;
    bool reached[OBSERVER_PLACES];
} queue[QUEUE_LENGTH];
static int queue_length;
static int64_t last_broadcast_at[NSIG];

static pid_t command;
static bool command_has_ended; /* its pid may then be another's */
static pid_t first_parent;

/* The kernel's own signals have no sender. */
static pid_t sender_of(const siginfo_t *signal)
{
    return signal->si_code == SI_USER || signal->si_code == SI_QUEUE || signal->si_code == SI_TKILL ? signal->si_pid
                                                                                                    : 0;
}

/* News of our children, our own failed writes, and an observer that continues us concern nobody else. */
static bool is_our_own(const siginfo_t *signal)
{
    if (signal->si_signo == SIGCHLD && signal->si_code > 0)
        return true;
    if (signal->si_signo == SIGPIPE || signal->si_signo == SIGXFSZ)
        return sender_of(signal) == getpid();
    return is_observer(sender_of(signal));
}

static bool descends_from_command(pid_t pid)
{
    for (int i = 0; pid > 0 && i < MOST_GENERATIONS; i++, pid = process_state(pid).parent) {
        if (pid == command)
            return true;
    }
    return false;
}

/* A sender may have gone by now, as /bin/kill has. It then left a note, but only one for a burst. */
static enum source source_of(const siginfo_t *signal)
{
    static pid_t last_descendant;
    pid_t sender = sender_of(signal);
    bool was_noted = watch_claim_signal_from_job(signal->si_signo);

    if (sender <= 0 || sender == first_parent)
        return FROM_OUTSIDE;
    if (descends_from_command(sender) || ((was_noted || sender == last_descendant) && process_state(sender).is_dead)) {
        last_descendant = sender;
        return FROM_DESCENDANT;
    }
    return was_noted ? FROM_ORPHAN : FROM_OUTSIDE;
}

/* Neither sigqueue nor tgkill can signal a group. */
static bool may_be_broadcast(const siginfo_t *signal)
{
    return signal->si_code >= SI_USER;
}

static bool take_arrivals(int64_t patience)
{
    struct timespec wait = {.tv_nsec = patience};
    bool any_came = false;
    siginfo_t signal;
    sigset_t wanted;

    sigfillset(&wanted);
    if (queue_length == QUEUE_LENGTH)
        nanosleep(&wait, NULL);
    for (; queue_length < QUEUE_LENGTH && sigtimedwait(&wanted, &signal, &wait) > 0; wait.tv_nsec = 0) {
        int64_t delay = may_be_broadcast(&signal) ? SPREAD_OF_A_BROADCAST : 0;

        any_came = true;
        /* Like an observer, we take a standard signal only once in a round. */
        if (signal.si_signo < SIGRTMIN)
            sigdelset(&wanted, signal.si_signo);
        if (!is_our_own(&signal))
            queue[queue_length++] = (struct arrival){
                .signal = signal, .due_at = clock_now(CLOCK_MONOTONIC) + delay, .source = source_of(&signal)};
    }
    return any_came;
}

static bool is_stop(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* A stop or a SIGCONT that went straight to the command has overtaken those that wait here, which would undo it. */
static void cancel_overtaken(const struct arrival *later)
{
    int signal = later->signal.si_signo;

    for (struct arrival *earlier = queue; earlier < later; earlier++) {
        int other = earlier->signal.si_signo;

        earlier->is_cancelled |= (signal == SIGCONT && is_stop(other)) || (is_stop(signal) && other == SIGCONT);
    }
}

static bool is_broadcast(const struct arrival *arrival)
{
    return arrival->reached[IN_OUR_GROUP] || arrival->reached[OUTSIDE_OUR_GROUP];
}

/* The latest come first, since a signal to the group is at the observer by the time that we have it. */
static void match_with(enum observer_place place)
{
    for (int i = queue_length - 1; i >= 0; i--) {
        struct arrival *arrival = &queue[i];
        int signal = arrival->signal.si_signo;

        if (arrival->reached[place] || !may_be_broadcast(&arrival->signal) || !observer_claim(place, signal))
            continue;
        /* An observer merges a repeat that came before it was asked, and ours would then seem to be for us alone. */
        if (signal < SIGRTMIN && !is_broadcast(arrival) && signal_take(signal, 0))
            watch_claim_signal_from_job(signal);
        arrival->reached[place] = true;
        last_broadcast_at[signal] = clock_now(CLOCK_MONOTONIC);
        cancel_overtaken(arrival);
        /* Only a command that has left our group makes it matter whether the other observer gets it too. */
        if (place == OUTSIDE_OUR_GROUP || !job_has_left_group(command))
            arrival->due_at = 0;
    }
}

/* Returns false if the recipient has no room for another queued signal. */
static bool send_to(pid_t recipient, siginfo_t *signal)
{
    /* The kernel lets us keep the sender and the value of a queued signal, but not the sender of any other. */
    if (signal->si_code < 0 && signal->si_code != SI_TKILL)
        return syscall(SYS_rt_sigqueueinfo, recipient, signal->si_signo, signal) == 0 || errno != EAGAIN;
    kill(recipient, signal->si_signo);
    return true;
}

/* Our parent may be the user's shell, which must never get what the job meant for its own group. */
static bool is_surely_for_us_alone(const struct arrival *arrival)
{
    int signal = arrival->signal.si_signo;
    bool may_be_repeat = signal < SIGRTMIN && last_broadcast_at[signal] > arrival->due_at - 2 * SPREAD_OF_A_BROADCAST;

    return !may_be_broadcast(&arrival->signal) || (observer_is_answering(IN_OUR_GROUP) && !may_be_repeat);
}

static bool deliver(struct arrival *arrival)
{
    siginfo_t *signal = &arrival->signal;

    if (arrival->source == FROM_OUTSIDE)
        watch_note_signal(signal->si_signo, is_broadcast(arrival) ? EVERY_PROCESS : command);
    if (is_broadcast(arrival)) {
        if (!arrival->reached[OUTSIDE_OUR_GROUP] && !command_has_ended && job_has_left_group(command))
            killpg(command, signal->si_signo);
        return true;
    }
    /* The job knows us as the command's parent. In a container it knows us as process 1, which the command would be. */
    if (arrival->source == FROM_DESCENDANT && first_parent > 0)
        return getppid() != first_parent || !is_surely_for_us_alone(arrival) || send_to(first_parent, signal);
    return command_has_ended || send_to(command, signal);
}

static void deliver_due(int64_t now)
{
    bool is_behind[NSIG] = {0};
    bool any_is_early = false;
    int kept = 0;

    for (struct arrival *arrival = queue; arrival < queue + queue_length; arrival++) {
        int signal = arrival->signal.si_signo;

        any_is_early |= arrival->due_at > now && !arrival->is_cancelled;
        if (arrival->is_cancelled || (!any_is_early && !is_behind[signal] && deliver(arrival)))
            continue;
        if (!any_is_early)
            arrival->due_at = now + BETWEEN_RETRIES;
        is_behind[signal] = true;
        queue[kept++] = *arrival;
    }
    queue_length = kept;
}

bool relay_step(int64_t patience)
{
    int64_t started_at = clock_now(CLOCK_MONOTONIC);

    if (queue_length > 0 && queue[0].due_at - started_at < patience)
        patience = queue[0].due_at > started_at ? queue[0].due_at - started_at : 0;

    bool any_came = take_arrivals(patience);
    bool has_taken_all = queue_length < QUEUE_LENGTH;
    /* The time is read first, so that no signal is passed on for want of an answer that is older than its deadline. */
    int64_t now = clock_now(CLOCK_MONOTONIC);

    observers_ask();
    match_with(IN_OUR_GROUP);
    match_with(OUTSIDE_OUR_GROUP);
    deliver_due(now);
    if (has_taken_all)
        observers_forget(started_at - SPREAD_OF_A_BROADCAST);
    return any_came;
}

bool relay_is_idle(void)
{
    return queue_length == 0;
}

/* The command may have missed a signal to the group that came before it was forked. If it did not, the two merge. */
void relay_start(int child)
{
    command = child;
    first_parent = getppid();
    observers_note_command(child);
    observers_ask();
    take_arrivals(0);
    observers_forget(INT64_MAX);
    deliver_due(clock_now(CLOCK_MONOTONIC) + SPREAD_OF_A_BROADCAST);
}

void relay_finish(int64_t patience)
{
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + patience + 2 * SPREAD_OF_A_BROADCAST;

    command_has_ended = true;
    relay_step(0);
    if (patience)
        relay_step(patience);
    while (!relay_is_idle() && clock_now(CLOCK_MONOTONIC) < deadline)
        relay_step(SPREAD_OF_A_BROADCAST);
    deliver_due(clock_now(CLOCK_MONOTONIC) + SPREAD_OF_A_BROADCAST);
}
