#include "run/witness.h"

#include "base/system.h"
#include "processes.h"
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
/* This is longer than the time between our questions, so a witness checks only while we are silent. */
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

static struct witness {
    pid_t pid;
    int channel;
    bool owes_answer;
    int unclaimed[NSIG];
    int64_t reported_at[NSIG];
} witnesses[WITNESS_PLACES];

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
 * and is known by its having missed the other witness. */
static void continue_parent_if_left_behind(const struct request *latest)
{
    pid_t parent = getppid();

    if (process_state(parent).is_stopped && latest->command && !process_state(latest->command).is_stopped &&
        (latest->kind == WATCH_STOP || process_state(witnesses[IN_OUR_GROUP].pid).is_stopped))
        kill(parent, SIGCONT);
}

/* pkill goes by the name or by the command line, and what it means for cudiag alone must not reach a witness. */
static void rename_self(enum witness_place place, char **command)
{
    static const char title[] = "witness:";
    char *start = program_invocation_name;

    prctl(PR_SET_NAME, "signal-witness");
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

static _Noreturn void serve(enum witness_place place, int channel)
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

static void start(enum witness_place place, char **command)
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
    witnesses[place].pid = pid;
    witnesses[place].channel = ends[0];
}

void witnesses_start(char **command)
{
    start(IN_OUR_GROUP, command);
    start(OUTSIDE_OUR_GROUP, command);
}

void witnesses_dismiss(void)
{
    for (struct witness *witness = witnesses; witness < witnesses + WITNESS_PLACES; witness++) {
        if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
            waitpid(witness->pid, NULL, 0);
    }
}

void witnesses_note_command(int pid)
{
    command_pid = pid;
}

static bool send_request(const struct witness *witness, int kind)
{
    struct request request = {kind, command_pid};

    return witness->pid > 0 &&
           send(witness->channel, &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof request;
}

/* A SIGSTOP to the whole job stops a witness too, and the SIGCONT that follows may come to us alone. */
static bool await_answer(const struct witness *witness)
{
    for (int64_t waited = 0; waited < LONGEST_WAIT_FOR_AN_ANSWER; waited += SPREAD_OF_A_BROADCAST) {
        siginfo_t stop = {0};

        if (is_readable(witness->channel, SPREAD_OF_A_BROADCAST))
            return true;
        if (waitid(P_PID, (id_t)witness->pid, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
            kill(witness->pid, SIGCONT);
    }
    return false;
}

/* One that has let us wait in vain, as under a debugger, is not waited for again until it has answered. */
static void ask(struct witness *witness)
{
    int counts[NSIG];

    if (!witness->owes_answer && !send_request(witness, COUNT_SIGNALS))
        return;
    witness->owes_answer = witness->owes_answer ? !is_readable(witness->channel, 0) : !await_answer(witness);
    if (witness->owes_answer || recv(witness->channel, counts, sizeof counts, 0) != sizeof counts)
        return;
    for (int signal = 1; signal < NSIG; signal++) {
        witness->unclaimed[signal] += counts[signal];
        if (counts[signal])
            witness->reported_at[signal] = clock_now(CLOCK_MONOTONIC);
    }
}

void witnesses_ask(void)
{
    ask(&witnesses[IN_OUR_GROUP]);
    ask(&witnesses[OUTSIDE_OUR_GROUP]);
}

bool witness_is_answering(enum witness_place place)
{
    return witnesses[place].pid > 0 && !witnesses[place].owes_answer;
}

bool witness_claim(enum witness_place place, int signal)
{
    if (witnesses[place].unclaimed[signal] == 0)
        return false;
    witnesses[place].unclaimed[signal]--;
    return true;
}

void witnesses_forget(int64_t before)
{
    for (struct witness *witness = witnesses; witness < witnesses + WITNESS_PLACES; witness++) {
        for (int signal = 1; signal < NSIG; signal++) {
            if (witness->reported_at[signal] < before)
                witness->unclaimed[signal] = 0;
        }
    }
}

bool witnesses_watch_stop(void)
{
    return send_request(&witnesses[OUTSIDE_OUR_GROUP], WATCH_STOP);
}

bool is_witness(int pid)
{
    return pid > 0 && (pid == witnesses[IN_OUR_GROUP].pid || pid == witnesses[OUTSIDE_OUR_GROUP].pid);
}

void witnesses_note_child(int pid)
{
    for (struct witness *witness = witnesses; witness < witnesses + WITNESS_PLACES; witness++) {
        if (pid == witness->pid)
            witness->pid = 0;
    }
}
