#include "tracing/writer.h"

#include "base/arena.h"
#include "base/pages.h"
#include "base/rate.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/own_region.h"
#include "output/log.h"
#include "output/stderr.h"
#include "region/traced_call.h"
#include "support/settings.h"
#include "support/signals.h"
#include "tracing/forms.h"
#include "tracing/queue.h"
#include "track/own_thread.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>

/* A call that waits is lost if the process dies on a signal, unless `cudiag run` recovers it. So calls are written at
 * once for as long as that is cheap, and wait only in a flood. */
#define WRITE_INTERVAL (SECOND / 250)
#define WRITES_IN_ADVANCE 4096

/* To wake a thread costs its waker as much as dozens of calls do, so the thread polls, and ends with the flood. */
#define POLLING_INTERVAL (SECOND / 20000)
#define START_INTERVAL (SECOND / 10)

enum {
    POLLS_PER_ROUND = 1000,
    FEWEST_CALLS_PER_ROUND = 2000,
    FEWEST_CALLS_PER_WRITE = 32
};

/* Each process has a log, and so a limit, of its own. */
static struct {
    int64_t bytes;
    bool trouble_printed;
    const char *notice; /* to print once the log's lock is released */
} progress;

static atomic_bool has_thread;
static char *batch;

static bool take_log(void)
{
    static atomic_bool has_warned;

    if (log_lock())
        return true;
    if (!atomic_exchange(&has_warned, true))
        stderr_print("cudiag: trace: a write to the log does not return; calls are left out until it does\n");
    return false;
}

static void release_log(void)
{
    const char *notice = text_or_empty(progress.notice);

    progress.notice = NULL;
    if (log_has_trouble() && !progress.trouble_printed) {
        progress.trouble_printed = true;
        notice = text_format("%scudiag: trace: %s\n", notice, text_printable(log_location()));
    }
    log_unlock();
    if (*notice)
        stderr_print(notice);
}

static void start(void)
{
    progress = (__typeof__(progress)){0};
    has_thread = false;
    forms_start();
    queue_start();
    region->trace.room = region->trace.limit = settings()->trace_limit;
    region->trace.state = TRACE_RUNNING;
}

static void stop_at_limit(int64_t limit)
{
    region->trace.state = TRACE_STOPPED;
    log_write(trace_limit_record_to_line(&(struct trace_limit_record){.present = true, .bytes = limit}));
    progress.notice = text_format(
        "cudiag: the trace stops here, at %s (CUDIAG_TRACE_LIMIT_MB); failures are still logged\n", text_bytes(limit));
}

static void write_lines(const char *lines, size_t length)
{
    int64_t limit = settings()->trace_limit;
    size_t allowed = (int64_t)length < limit - progress.bytes ? length : (size_t)(limit - progress.bytes);

    if (region->trace.state != TRACE_RUNNING)
        return;
    while (allowed > 0 && lines[allowed - 1] != '\n')
        allowed--;
    progress.bytes += (int64_t)allowed;
    if (!log_append(lines, allowed))
        region->trace.state = TRACE_STOPPED;
    else if (allowed < length)
        stop_at_limit(limit);
}

static void write_record(const char *record)
{
    const char *line = text_format("%s\n", record);

    write_lines(line, strlen(line));
}

/* For a call that its form can't take, as when a name needs an escape. */
static const char *spell_slowly(const struct traced_call *traced)
{
    const struct object *caller = traced->caller;
    const struct object *callee = traced->callee;
    struct call_record record;

    describe_traced_call(&record, OWN_REGION, traced, false);
    record.caller = caller ? caller->path : "";
    record.callee = callee && callee != caller ? callee->name : "";
    return call_record_to_line(&record);
}

/* Not during a write, which `cudiag run` would undo. */
static void publish_room(void)
{
    region->trace.room = settings()->trace_limit - progress.bytes;
}

/* Writes at least the first call that waits, and none from `end` on. */
static void write_batch(uint64_t end)
{
    struct trace_counts *counts = &region->trace;
    uint64_t next = counts->written;
    size_t length = 0;

    for (; batch && next < end && length < LONGEST_TRACE_WRITE - LONGEST_FILLED_FORM; next++) {
        size_t line_length = form_fill(batch + length, waiting_call(region, next));

        if (line_length == 0)
            break;
        length += line_length;
    }

    const char *record = length > 0 ? NULL : spell_slowly(waiting_call(region, next++));
    counts->log_size = region_is_in_black_box() ? log_size() : -1;
    counts->writing_until = next;
    if (record)
        write_record(record);
    else
        write_lines(batch, length);
    counts->bytes_written = waiting_call(region, next - 1)->bytes_added;
    counts->written = next;
    publish_room();
}

static void write_waiting_calls(void)
{
    uint64_t end = region->trace.added;

    if (!batch)
        batch = pages_map(LONGEST_TRACE_WRITE);
    /* The program may have written anywhere. */
    while (end - region->trace.written - 1 < TRACE_QUEUE)
        write_batch(end);
}

void writer_write(const char *record)
{
    if (!take_log())
        return;
    if (region->trace.state == TRACE_NOT_STARTED)
        start();
    write_waiting_calls();
    write_record(record);
    publish_room();
    release_log();
}

void writer_flush(void)
{
    if (!region || queue_length() == 0 || !take_log())
        return;
    write_waiting_calls();
    release_log();
}

bool writer_is_due(int64_t now)
{
    return rate_allows(&region->trace.writes_paid_until, WRITES_IN_ADVANCE, WRITE_INTERVAL, now);
}

/* Hazard: to open the log again would take, for a moment, the low descriptor that a daemon is about to count on. So if
 * the program has closed ours, that is left to its own next call. */
static void write_in_background(void)
{
    if (queue_length() < FEWEST_CALLS_PER_WRITE || !log_lock())
        return;
    arena_open();
    if (log_size() >= 0) {
        write_waiting_calls();
        region->trace.writes_paid_until = clock_now(CLOCK_REALTIME) + WRITES_IN_ADVANCE * WRITE_INTERVAL;
    }
    release_log();
    arena_close();
}

static void follow_flood(void)
{
    uint64_t added_before;

    prctl(PR_SET_NAME, "cudiag-trace");
    do {
        added_before = region->trace.added;
        for (int poll = 0; poll < POLLS_PER_ROUND && own_threads_are_needed(); poll++) {
            own_thread_sleep(POLLING_INTERVAL);
            write_in_background();
        }
    } while (region->trace.added - added_before >= FEWEST_CALLS_PER_ROUND);
    has_thread = false;
}

/* A new thread may run only where its creator may. The call fails if there are more processors than a set holds. */
static bool has_second_processor(void)
{
    cpu_set_t allowed;

    return sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) > 1;
}

void writer_start_thread(void)
{
    static _Atomic int64_t starts_paid_until;

    if (!has_thread && own_thread_may_start() &&
        rate_allows(&starts_paid_until, 1, START_INTERVAL, clock_now(CLOCK_MONOTONIC)) && has_second_processor() &&
        !thread_shows_signal_handler() && !atomic_exchange(&has_thread, true) &&
        !own_thread_start(TRACE_THREAD, follow_flood))
        has_thread = false;
}
