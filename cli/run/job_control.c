#include "run/job_control.h"

#include "command/signals.h"
#include "run/observer.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_in_pipeline;
static bool has_lent_terminal;

void job_start(void)
{
    struct stat status;

    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        is_in_pipeline |= fstat(descriptor, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

bool job_has_left_group(int command)
{
    return getpgrp() == getpid() && getpgid(command) == command;
}

static bool move_terminal(pid_t from_group, pid_t to_group)
{
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (terminal < 0)
        return false;

    bool moved = tcgetpgrp(terminal) == from_group && tcsetpgrp(terminal, to_group) == 0;
    close(terminal);
    return moved;
}

/* Any process of that group may have been stopped by now for using the terminal. */
static bool lend_terminal(pid_t command)
{
    if (!job_has_left_group(command) || !move_terminal(getpgrp(), command))
        return false;
    has_lent_terminal = true;
    killpg(command, SIGCONT);
    return true;
}

/* With no observer to continue us, a SIGCONT to the command alone would leave us stopped for ever. */
static void stop_with(int signal)
{
    sigset_t pending;

    observers_forget(INT64_MAX);
    /* A stop would discard a SIGCONT that has just come. */
    if (observers_watch_stop() && sigpending(&pending) == 0 && !sigismember(&pending, SIGCONT))
        signal_raise_by_default(signal);
}

void job_follow(int command)
{
    siginfo_t stop = {0};
    sigset_t pending;

    /* The command may have stopped anew since that SIGCONT, so the news of its stop is left for the next call. */
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGCONT))
        return;
    if (waitid(P_PID, (id_t)command, &stop, WSTOPPED | WNOHANG) != 0 || !stop.si_pid) {
        /* The rest of a pipeline is in our group, and a pager there needs the terminal too. */
        if (!is_in_pipeline)
            lend_terminal(command);
    } else if ((stop.si_status != SIGTTIN && stop.si_status != SIGTTOU) || !lend_terminal(command)) {
        stop_with(stop.si_status);
    }
}

void job_finish(int command)
{
    if (has_lent_terminal)
        move_terminal(command, getpgrp());
}
