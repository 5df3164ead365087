/* Steps that change or end the process, and those that use cudiag.h. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libintl.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cudiag.h>

#include "../stack/libraries.h"
#include "scenario.h"

STEP(set_variable)
{
    return putenv(strdup(argument));
}

STEP(say)
{
    return fprintf(stderr, "%s\n", argument) < 0;
}

STEP(change_directory)
{
    return chdir(argument);
}

STEP(print_pid)
{
    return getpid();
}

/* Takes the log's name, which is the argument and then "PID.log", with a symbolic link to the file "precious". */
STEP(take_log_name)
{
    char name[PATH_MAX];

    snprintf(name, sizeof name, "%s%d.log", argument, getpid());
    return symlink("precious", name);
}

STEP(close_stderr)
{
    return close(STDERR_FILENO);
}

STEP(break_stderr)
{
    int ends[2];

    signal(SIGPIPE, SIG_DFL);
    return pipe(ends) != 0 || close(ends[0]) != 0 || dup2(ends[1], STDERR_FILENO) < 0;
}

STEP(redirect_stderr)
{
    return dup2(open(argument, O_WRONLY | O_NOCTTY), STDERR_FILENO) < 0;
}

STEP(limit_file_size)
{
    rlim_t bytes = strtoul(argument, NULL, 10);

    signal(SIGXFSZ, SIG_DFL);
    return setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
}

STEP(print_dlerror)
{
    const char *text = dlerror();

    return text ? puts(text) < 0 : 0;
}

STEP(is_loaded)
{
    return dlopen(argument, RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

/* Takes the language from the environment, and libc's messages from the given folder. */
STEP(translate)
{
    return !setlocale(LC_MESSAGES, "") || !bindtextdomain("libc", argument);
}

STEP(errno_after_blas)
{
    void *handle;

    errno = EDOM;
    cublasCreate_v2(&handle);
    return errno;
}

/* What the steps since the last such one have left in errno. */
STEP(take_errno)
{
    int left = errno;

    errno = EDOM;
    return left;
}

/* Prints each signal that is blocked, pending or not left to its default. */
STEP(print_signals)
{
    sigset_t blocked, pending;
    struct sigaction action;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number <= SIGSYS; number++) {
        sigaction(number, NULL, &action);
        if (sigismember(&blocked, number) || sigismember(&pending, number) || action.sa_handler != SIG_DFL)
            printf("signal %d\n", number);
    }
    return 0;
}

STEP(run_shell)
{
    return system(argument);
}

STEP(stop_printing)
{
    return !freopen("/dev/null", "w", stdout) || setvbuf(stdout, NULL, _IOFBF, 0) != 0;
}

STEP(end_by_exit)
{
    exit(atoi(argument));
}

STEP(end_at_once)
{
    _exit(atoi(argument));
}

STEP(end_by_abort)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    abort();
}

static void abort_now(void)
{
    end_by_abort("");
}

/* Given before the first CUDA call, this comes after cudiag's own handler. */
STEP(abort_at_exit)
{
    return atexit(abort_now);
}

STEP(mark)
{
    cudiag_mark(argument);
    return 0;
}

STEP(report)
{
    return cudiag_report();
}

/* For comparing with a bare run, in which it returns 0. */
STEP(report_regardless)
{
    cudiag_report();
    return 0;
}

/* Prints what fits in a buffer of the given size, and returns the whole length. */
STEP(print_last)
{
    size_t size = strtoul(argument, NULL, 10);
    char *buffer = size > 0 ? malloc(size) : NULL;
    size_t length = cudiag_last(buffer, size);

    printf("text:%s\n", buffer ? buffer : "");
    free(buffer);
    return (int)length;
}

const struct step process_steps[] = {
    {"set", set_variable},
    {"say", say},
    {"chdir", change_directory},
    {"pid", print_pid},
    {"take-log-name", take_log_name},
    {"close-stderr", close_stderr},
    {"break-stderr", break_stderr},
    {"redirect-stderr", redirect_stderr},
    {"limit-file-size", limit_file_size},
    {"dlerror", print_dlerror},
    {"is-loaded", is_loaded},
    {"translate", translate},
    {"errno-after-blas", errno_after_blas},
    {"errno", take_errno},
    {"signals", print_signals},
    {"shell", run_shell},
    {"quiet", stop_printing},
    {"exit", end_by_exit},
    {"_exit", end_at_once},
    {"abort", end_by_abort},
    {"abort-at-exit", abort_at_exit},
    {"mark", mark},
    {"report", report},
    {"try-report", report_regardless},
    {"last", print_last},
    {NULL, NULL},
};
