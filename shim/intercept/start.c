/* How the shim gets control, and what it exports. It exports no CUDA name: that would satisfy the very symbol whose
 * absence we must report. */
#include "intercept/start.h"

#include "base/system.h"
#include "base/text.h"
#include "capture/devices.h"
#include "capture/gpu_dump.h"
#include "host/nvml.h"
#include "intercept/asan.h"
#include "intercept/bindings.h"
#include "intercept/crash_handler.h"
#include "intercept/guard.h"
#include "intercept/life.h"
#include "intercept/loader.h"
#include "intercept/scan.h"
#include "intercept/uncaught.h"
#include "output/log.h"
#include "policy/ending.h"
#include "policy/policy.h"
#include "policy/publish.h"
#include "policy/watchdog.h"
#include "support/settings.h"
#include "support/unloading.h"
#include "tracing/trace.h"
#include "track/context.h"
#include "track/history.h"

#include <cudiag.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

static enum {
    NOT_STARTED,
    RUNNING,
    STANDING_BY
} state;
static pid_t own_pid;

bool is_own_process(void)
{
    return getpid() == own_pid;
}

static size_t api_last(char *buffer, size_t size)
{
    if (state != RUNNING || in_shim)
        return 0;

    struct guard guard = guard_enter();
    size_t length = published_last(buffer, size);
    guard_leave(guard);
    return length;
}

static void api_mark(const char *text)
{
    char copy[LONGEST_NAME];

    if (state != RUNNING || in_shim)
        return;
    notice_cuda();

    struct guard guard = guard_enter();
    if (peek_text(copy, sizeof copy, (uint64_t)text) && history_join()) {
        history_mark(this_thread, copy);
        trace_mark(this_thread, copy);
    }
    watchdog_note_thread();
    guard_leave(guard);
}

static int api_report(void)
{
    if (state != RUNNING || in_shim)
        return 0;
    notice_cuda();

    struct guard guard = guard_enter();
    bool reported = history_join() && report_on_request(this_thread);
    watchdog_note_thread();
    guard_leave(guard);
    return reported;
}

static void api_admit_lateness(int driver_has_started)
{
    if (state != RUNNING || in_shim)
        return;
    notice_cuda();

    struct guard guard = guard_enter();
    if (history_join()) {
        region->incomplete = true;
        if (driver_has_started)
            context_note_driver_start(FUNCTION_cuInit_0);
        devices_remember();
        if (driver_has_started)
            watchdog_start();
    }
    guard_leave(guard);
}

static void api_start_afresh(void)
{
    if (!has_noticed_cuda() || in_shim)
        return;

    struct guard guard = guard_enter();
    policy_start_afresh();
    guard_leave(guard);
}

static void api_explain(char *buffer, size_t size, int whole)
{
    if (size == 0)
        return;
    buffer[0] = '\0';
    if (!has_noticed_cuda() || in_shim)
        return;

    struct guard guard = guard_enter();
    text_copy(buffer, size, report_to_host(whole));
    guard_leave(guard);
}

EXPORTED const struct cudiag_interface cudiag_api = {sizeof cudiag_api, api_last,           api_mark,
                                                     api_report,        api_admit_lateness, api_start_afresh,
                                                     api_explain,       examine_exception};

static void after_fork_in_child(void)
{
    int program_errno = errno;

    own_pid = getpid();
    scan_after_fork_in_child();
    bindings_after_fork();
    crash_handler_after_fork();
    loader_after_fork();
    settings_after_fork();
    history_after_fork();
    if (has_noticed_cuda()) {
        context_after_fork();
        region_after_fork();
        log_after_fork();
        unloading_after_fork();
        gpu_dump_after_fork();
        policy_after_fork();
        watchdog_after_fork();
    }
    errno = program_errno;
}

/* Hazard: two copies of the shim patch each other and hang. The copy that the loader resolves our export to is elected.
 */
static bool is_elected(void)
{
    const struct cudiag_interface *volatile elected = &cudiag_api;

    return elected->last == api_last;
}

static void start_and_scan(void)
{
    int program_errno = errno;

    if (state == NOT_STARTED) {
        asan_restore_name();
        state = is_elected() && settings_start() ? RUNNING : STANDING_BY;
        if (state == RUNNING) {
            own_pid = getpid();
            history_start();
            loader_start();
            pthread_atfork(scan_before_fork, scan_after_fork_in_parent, after_fork_in_child);
        }
    }
    if (state == RUNNING)
        scan();
    errno = program_errno;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
EXPORTED void __gmon_start__(void);
void _start(void);

/* The entry point, for when host/helper_process.c runs the library as a program. No call has led here to align the
 * stack. */
#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
void _start(void)
{
    nvml_serve();
}

/* Nearly every object calls this profiling hook, after it is relocated and before its constructors run. */
void __gmon_start__(void)
{
    start_and_scan();
}
// NOLINTEND(bugprone-reserved-identifier)

/* Hazard: a program built with -pg has a __gmon_start__ of its own. */
__attribute__((constructor)) static void start_from_constructor(void)
{
    start_and_scan();
}
