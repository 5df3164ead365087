#include "intercept/life.h"

#include "base/text.h"
#include "capture/dump_settings.h"
#include "capture/machine.h"
#include "capture/python.h"
#include "intercept/crash_handler.h"
#include "intercept/guard.h"
#include "intercept/start.h"
#include "intercept/uncaught.h"
#include "output/stderr.h"
#include "policy/ending.h"
#include "policy/policy.h"
#include "policy/watchdog.h"
#include "policy/workers.h"
#include "support/settings.h"
#include "tracing/trace.h"
#include "track/clock.h"
#include "track/history.h"
#include "track/parameters.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    STACK_FOR_A_REPORT = 16 * KIB
};

static atomic_bool noticed;

/* Hazard: a handler may end the program from a signal stack of a few KiB, as Rust's does. */
static bool has_room_on_stack(void)
{
    stack_t stack;

    return sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_ONSTACK) ||
           (char *)__builtin_frame_address(0) - (char *)stack.ss_sp >= STACK_FOR_A_REPORT;
}

/* Hazard: the child of a vfork, a _Fork or a bare clone still has its parent's record. */
static bool has_own_record(void)
{
    return noticed && is_own_process();
}

void notice_end(struct ending ending)
{
    if (!has_own_record())
        return;
    if (in_shim || !has_room_on_stack())
        report_end_briefly(ending);
    else if (ending.orderly)
        GUARDED(report_end(ending));
    else
        GUARDED_AT_END(ending.signal != 0, report_end(ending));
}

/* A handler that passes a crash on does so with its signal blocked. Any other that is blocked may be meant for sigwait.
 * SIGINT and SIGPIPE are passed on for the user, and are no failure of the program's. */
static bool is_fatal(int signal)
{
    static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSYS, SIGTRAP};
    static const int requests[] = {SIGALRM, SIGHUP, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    struct sigaction action;
    sigset_t blocked;
    bool kills = false;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (size_t i = 0; i < COUNT(crashes); i++)
        kills |= signal == crashes[i];
    for (size_t i = 0; i < COUNT(requests); i++)
        kills |= signal == requests[i] && !sigismember(&blocked, signal);
    return kills && sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

void notice_own_signal(int signal)
{
    int program_errno = errno;

    if (noticed && is_fatal(signal))
        notice_end((struct ending){.signal = signal});
    errno = program_errno;
}

/* `cudiag run` would credit a waiting call to whatever object has its caller's address when the process dies. */
void notice_unloading(void)
{
    if (region && !in_shim && trace_has_waiting_calls() && has_own_record())
        GUARDED_AT_END(false, trace_flush());
}

void notice_exec(void)
{
    if (!region || in_shim || !has_own_record())
        return;
    region->exec_epoch = ++region->epoch;
    if (trace_has_waiting_calls() && has_room_on_stack())
        GUARDED_AT_END(false, trace_flush());
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    if (has_own_record() && !in_shim)
        GUARDED(watchdog_finish(status & 0xff));
    notice_end((struct ending){.status = status & 0xff, .orderly = true});
}

static void print_complaints(void)
{
    const char *rest = settings()->complaints;

    for (const char *line; (line = text_split(&rest, '\n')) && *line;)
        stderr_print(text_format("cudiag: %s\n", text_printable(line)));
}

void notice_cuda(void)
{
    if (noticed || atomic_exchange(&noticed, true))
        return;

    struct guard guard = guard_enter();
    on_exit(at_exit, NULL);
    clock_start();
    python_prepare();
    watch_for_exception();
    print_complaints();
    guard_leave(guard);
}

bool has_noticed_cuda(void)
{
    return noticed;
}

/* cublasCreate may be the program's first call, and then the GPU is known only from here on. */
void notice_driver_start(struct thread *thread, const struct call *call)
{
    capture_driver_start(open_call(thread, 0)->return_address);
    remember_driver_variables();
    devices_remember();
    capture_for_post_mortem();
    crash_handler_start();
    parameters_start();
    dump_arm();
    workers_prepare();
    watch_for_exception();
    for (int depth = 0; depth < call->depth; depth++) {
        if (open_call(thread, depth)->meaning.role == ROLE_CREATES_HANDLE)
            policy_check_library_age(thread, open_call(thread, depth));
    }
}
