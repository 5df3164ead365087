/* Steps that use corners of the C library, whose rules hold for the shim too. */
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "../../checked_fork.h"
#include "scenario.h"

enum {
    WAS_STOPPED = 71,
    GUARD_SIZE = 64 << 10,
    USUAL_SIGNAL_FRAME = 5 << 10,
};

/* As gfortran's -ffpe-trap does. Most Arm processors can't. */
STEP(trap_floats)
{
    return feenableexcept(FE_ALL_EXCEPT) < 0;
}

STEP(take_float_flags)
{
    int flags = fetestexcept(FE_ALL_EXCEPT);

    feclearexcept(FE_ALL_EXCEPT);
    return flags;
}

static void abort_on_signal(int number)
{
    (void)number;
    abort();
}

/* As Rust does when a stack overflows. The handler has so many KiB, with no access below them. */
STEP(abort_on_signal_stack)
{
    size_t frame = getauxval(AT_MINSIGSTKSZ) ? getauxval(AT_MINSIGSTKSZ) : USUAL_SIGNAL_FRAME;
    size_t size = frame + (strtoul(argument, NULL, 10) << 10);
    char *pages = mmap(NULL, GUARD_SIZE + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    return mprotect(pages, GUARD_SIZE, PROT_NONE) ||
           sigaltstack(&(stack_t){.ss_sp = pages + GUARD_SIZE, .ss_size = size}, NULL) ||
           sigaction(SIGUSR1, &(struct sigaction){.sa_handler = abort_on_signal, .sa_flags = SA_ONSTACK}, NULL) ||
           raise(SIGUSR1);
}

/* A child that no handler of pthread_atfork has seen, as after _Fork, exits with this status. */
STEP(fork_unseen)
{
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    int status;

    if (child == 0)
        exit(atoi(argument));
    return child > 0 && waitpid(child, &status, 0) == child ? WEXITSTATUS(status) : -1;
}

static void go_on_in_child(void)
{
    pid_t child = checked_fork();
    int status;

    if (child == 0)
        return;
    if (waitpid(child, &status, WUNTRACED) != child)
        _exit(EXIT_FAILURE);
    if (WIFSTOPPED(status))
        kill(child, SIGKILL);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : WAS_STOPPED);
}

/* Becomes a job in the background, whose stderr is a terminal that is set to `stty tostop`. */
STEP(go_to_background)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    struct termios modes;

    go_on_in_child();
    if (unlockpt(master) || setsid() < 0 || dup2(open(ptsname(master), O_RDWR), STDERR_FILENO) < 0 ||
        tcgetattr(STDERR_FILENO, &modes))
        return 1;
    modes.c_lflag |= TOSTOP;
    tcsetattr(STDERR_FILENO, TCSANOW, &modes);
    go_on_in_child();
    return setpgid(0, 0) || signal(SIGTTOU, SIG_DFL) == SIG_ERR;
}

STEP(become_another_program)
{
    return execlp(argument, argument, NULL);
}

const struct step libc_steps[] = {
    {"trap-floats", trap_floats},
    {"float-flags", take_float_flags},
    {"abort-on-signal-stack", abort_on_signal_stack},
    {"fork-unseen", fork_unseen},
    {"background", go_to_background},
    {"exec", become_another_program},
    {NULL, NULL},
};
