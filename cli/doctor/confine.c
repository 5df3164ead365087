#include "doctor/confine.h"

#include "base/system.h"
#include "base/text.h"
#include "command/signals.h"
#include "command/verb.h"
#include "host/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_OUTPUT = 16 * MIB,
    CANNOT_RUN = 127
};

static _Noreturn void give_up(const char *action)
{
    complain("can't %s: %s", action, strerror(errno));
    exit(EXIT_TROUBLE);
}

/* The shim always writes a log. A batch job's TMPDIR is often a folder that only the compute node has. */
static const char *make_folder(void)
{
    const char *folder =
        variable("TMPDIR") ? mkdtemp((char *)text_format("%s/cudiag-XXXXXX", variable("TMPDIR"))) : NULL;

    if (!folder && !(folder = mkdtemp((char *)text_format("/tmp/cudiag-XXXXXX"))))
        give_up("make a folder in /tmp");
    return folder;
}

static void remove_file(const char *name, void *folder)
{
    unlink(text_format("%s/%s", (const char *)folder, name));
}

static _Noreturn void become(const char *const *command, int output, const char *folder, const sigset_t *mask)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    sigprocmask(SIG_SETMASK, mask, NULL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    setenv("CUDIAG_DIR", folder, true);
    execvp(command[0], (char *const *)command);
    dprintf(STDERR_FILENO, "%s\n", strerror(errno));
    _exit(CANNOT_RUN);
}

/* Those that nohup or a shell has turned off stay off. */
static sigset_t signals_to_await(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < COUNT(endings); i++) {
        if (!signal_is_ignored(endings[i]))
            sigaddset(&signals, endings[i]);
    }
    return signals;
}

/* Whether the child ended in time. A signal cuts the wait short, and is left pending. */
static bool wait_for(pid_t child, int *status, int seconds, const sigset_t *signals)
{
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + seconds * SECOND;

    while (waitpid(child, status, WNOHANG) == 0) {
        int64_t left = deadline - clock_now(CLOCK_MONOTONIC);

        if (left <= 0)
            return false;

        int signal = sigtimedwait(signals, NULL, &(struct timespec){left / SECOND, left % SECOND});
        if (signal > 0 && signal != SIGCHLD) {
            raise(signal);
            return false;
        }
    }
    return true;
}

struct child_end run_confined(const char *const *command, int seconds)
{
    struct child_end ending = {0};
    sigset_t signals = signals_to_await();
    sigset_t mask;
    int output = (int)syscall(SYS_memfd_create, "output", MFD_CLOEXEC);

    if (output < 0 || fcntl(output, F_SETFL, O_APPEND) != 0)
        give_up("keep a child's output");
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &mask);

    const char *folder = make_folder();
    pid_t child = fork();
    if (child == 0)
        become(command, output, folder, &mask);
    if (child < 0) {
        rmdir(folder);
        give_up("start a process");
    }
    setpgid(child, child);
    ending.timed_out = !wait_for(child, &ending.status, seconds, &signals);
    /* One that is stuck in the driver may never die, so it is not waited for. */
    kill(-child, SIGKILL);
    list_directory(folder, remove_file, (void *)folder);
    rmdir(folder);
    sigprocmask(SIG_SETMASK, &mask, NULL);

    if (!(ending.output = read_file(text_format("/proc/self/fd/%d", output), LONGEST_OUTPUT, NULL)))
        give_up("read a child's output");
    close(output);
    return ending;
}

const char *ending_for_people(const struct child_end *ending)
{
    if (ending->timed_out)
        return "ran out of time";
    if (WIFSIGNALED(ending->status))
        return text_format("died (%s)", strsignal(WTERMSIG(ending->status)));
    return text_format("exited with %d", WEXITSTATUS(ending->status));
}
