#include "run/observer.h"

#include "base/system.h"
#include "command/processes.h"
#include "run/descriptors.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MILLISECOND (SECOND / 1000)
/* This is longer than the time between our questions, so an observer checks only while we are silent. */
#define BETWEEN_CHECKS_OF_A_STOP (SECOND / 4)
#define LONGEST_WAIT_FOR_AN_ANSWER (5 * SECOND)

enum {
    MOST_SIGNALS_IN_AN_ANSWER = 1 << 16
};

struct request {
    enum {
        COUNT_SIGNALS,
        WATCH_STOP
    } kind;
    pid_t command;
};

static pid_t command_pid;

static struct observer {
    pid_t pid;
    int channel;
    bool owes_answer;
    int unclaimed[NSIG];
    int64_t reported_at[NSIG];
} observers[OBSERVER_PLACES];

static bool is_readable(int channel, int64_t patience)
{
    return poll(&(struct pollfd){channel, POLLIN, 0}, 1, (int)(patience / MILLISECOND)) > 0;
}

static void send_counts(int channel)
{
    int counts[NSIG] = {0};
    siginfo_t signal;
    sigset_t all;

    sigfillset(&all);
    for (int i = 0; i < MOST_SIGNALS_IN_AN_ANSWER && sigtimedwait(&all, &signal, &(struct timespec){0}) > 0; i++)
        counts[signal.si_signo] += signal.si_code != SI_USER || signal.si_pid != getppid();
    send(channel, counts, sizeof counts, MSG_NOSIGNAL);
}

/* A stopped parent is not woken when its child is continued or killed. A SIGSTOP that was for the parent alone stands,
 * and is known by its having missed the other observer. */
static void continue_parent_if_left_behind(const struct request *latest)
{
    pid_t parent = getppid();

    if (process_state(parent).is_stopped && latest->command && !process_state(latest->command).is_stopped &&
        (latest->kind == WATCH_STOP || process_state(observers[IN_OUR_GROUP].pid).is_stopped))
        kill(parent, SIGCONT);
}

/* pkill goes by the name or by the command line, and what it means for cudiag alone must not reach an observer. */
static void rename_self(enum observer_place place, char **command)
{
    static const char title[] = "observer:";
    char *start = program_invocation_name;

    prctl(PR_SET_NAME, "signal-observer");
    if (place == OUTSIDE_OUR_GROUP) {
        size_t room = (size_t)(*command - start);

        memset(start, ' ', room);
        if (room >= sizeof title)
            memcpy(start, title, sizeof title - 1);
        return;
    }
    while (command[1])
        command++;
    memset(start, 0, (size_t)(*command + strlen(*command) - start));
}

static _Noreturn void serve(enum observer_place place, int channel)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Whoever reads the job's output must not wait for us. */
    descriptors_let_go();
    close(STDERR_FILENO);
    for (struct request request = {0};;) {
        while (place == OUTSIDE_OUR_GROUP && !is_readable(channel, BETWEEN_CHECKS_OF_A_STOP))
            continue_parent_if_left_behind(&request);
        if (recv(channel, &request, sizeof request, 0) != sizeof request)
            _exit(0);
        if (request.kind == COUNT_SIGNALS)
            send_counts(channel);
    }
}

static void start(enum observer_place place, char **command)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;

    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        rename_self(place, command);
        serve(place, ends[1]);
    }
    close(ends[1]);
    if (pid > 0 && place == OUTSIDE_OUR_GROUP)
        setpgid(pid, pid);
    observers[place].pid = pid;
    observers[place].channel = ends[0];
}

void observers_start(char **command)
{
    start(IN_OUR_GROUP, command);
    start(OUTSIDE_OUR_GROUP, command);
}

void observers_dismiss(void)
{
    for (struct observer *observer = observers; observer < observers + OBSERVER_PLACES; observer++) {
        if (observer->pid > 0 && kill(observer->pid, SIGKILL) == 0)
            waitpid(observer->pid, NULL, 0);
    }
}

void observers_note_command(int pid)
{
    command_pid = pid;
}

static bool send_request(const struct observer *observer, int kind)
{
    struct request request = {kind, command_pid};

    return observer->pid > 0 &&
           send(observer->channel, &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof request;
}

/* A SIGSTOP to the whole job stops an observer too, and the SIGCONT that follows may come to us alone. */
static bool await_answer(const struct observer *observer)
{
    for (int64_t waited = 0; waited < LONGEST_WAIT_FOR_AN_ANSWER; waited += SPREAD_OF_A_BROADCAST) {
        siginfo_t stop = {0};

        if (is_readable(observer->channel, SPREAD_OF_A_BROADCAST))
            return true;
        if (waitid(P_PID, (id_t)observer->pid, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
            kill(observer->pid, SIGCONT);
    }
    return false;
}

/* One that has let us wait in vain, as under a debugger, is not waited for again until it has answered. */
static void ask(struct observer *observer)
{
    int counts[NSIG];

    if (!observer->owes_answer && !send_request(observer, COUNT_SIGNALS))
        return;
    observer->owes_answer = observer->owes_answer ? !is_readable(observer->channel, 0) : !await_answer(observer);
    if (observer->owes_answer || recv(observer->channel, counts, sizeof counts, 0) != sizeof counts)
        return;
    for (int signal = 1; signal < NSIG; signal++) {
        observer->unclaimed[signal] += counts[signal];
        if (counts[signal])
            observer->reported_at[signal] = clock_now(CLOCK_MONOTONIC);
    }
}

void observers_ask(void)
{
    ask(&observers[IN_OUR_GROUP]);
    ask(&observers[OUTSIDE_OUR_GROUP]);
}

bool observer_is_answering(enum observer_place place)
{
    return observers[place].pid > 0 && !observers[place].owes_answer;
}

bool observer_claim(enum observer_place place, int signal)
{
    if (observers[place].unclaimed[signal] == 0)
        return false;
    observers[place].unclaimed[signal]--;
    return true;
}

void observers_forget(int64_t before)
{
    for (struct observer *observer = observers; observer < observers + OBSERVER_PLACES; observer++) {
        for (int signal = 1; signal < NSIG; signal++) {
            if (observer->reported_at[signal] < before)
                observer->unclaimed[signal] = 0;
        }
    }
}

bool observers_watch_stop(void)
{
    return send_request(&observers[OUTSIDE_OUR_GROUP], WATCH_STOP);
}

bool is_observer(int pid)
{
    return pid > 0 && (pid == observers[IN_OUR_GROUP].pid || pid == observers[OUTSIDE_OUR_GROUP].pid);
}

void observers_note_child(int pid)
{
    for (struct observer *observer = observers; observer < observers + OBSERVER_PLACES; observer++) {
        if (pid == observer->pid)
            observer->pid = 0;
    }
}
