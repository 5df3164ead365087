#include "command/verb.h"
#include "base/arena.h"
#include "logs/reader.h"
#include "trace/forms.h"

#include <stdlib.h>

static const char help[] =
    "Usage: cudiag trace [--summary | --perfetto] LOG\n"
    "\n"
    "Prints the calls that CUDIAG_TRACE logged, each with those that it made below it. LOG may be - for stdin.\n"
    "\n"
    "  --summary    Counts, failures and host time by function, and the commonest GEMM shapes\n"
    "  --perfetto   The Chrome trace format, for ui.perfetto.dev, with a track for device memory\n";

/* Perfetto counts nanoseconds in 64 bits, and adds a duration to a time. */
#define LATEST_TIME (4000000000 * SECOND)
#define MICROSECOND 1000

struct tracing {
    const struct trace_form *form;
    bool has_records;
    bool has_calls;
};

static int64_t in_microseconds(int64_t time)
{
    return time > 0 && time < LATEST_TIME ? time / MICROSECOND : 0;
}

static struct event event_of(const struct any_record *record, size_t process)
{
    struct event event = {record, process, UNKNOWN, in_microseconds(time_of(record)), 0};

    if (record->type == RECORD_MARK)
        event.thread = record->mark.thread;
    if (record->type == RECORD_CALL) {
        event.thread = record->call.thread;
        event.duration = in_microseconds(record->call.duration);
    }
    return event;
}

static void visit(const struct log_record *record, void *context)
{
    struct tracing *tracing = context;
    struct any_record parsed;

    tracing->has_records = true;
    tracing->has_calls |= record->type == RECORD_CALL;
    arena_open();
    if (parse_record(record, &parsed)) {
        struct event event = event_of(&parsed, record->process);

        tracing->form->take(&event);
    }
    arena_close();
}

static int trace(int count, char **arguments)
{
    static const struct option options[] = {
        {"summary", no_argument, NULL, 's'}, {"perfetto", no_argument, NULL, 'p'}, {0}};
    const struct trace_form *form = &nested_form;

    for (int option; (option = next_option(count, arguments, options, OPTIONS_ANYWHERE)) != -1;) {
        if (form != &nested_form)
            usage_error("it takes one of --summary and --perfetto");
        form = option == 's' ? &summary_form : &perfetto_form;
    }
    if (optind != count - 1)
        usage_error("it takes one log");

    struct input_file file = {.path = arguments[optind]};
    struct tracing tracing = {.form = form};
    read_log(&file, visit, &tracing);
    free(file.warnings);
    if (!tracing.has_records)
        return EXIT_TROUBLE;
    arena_open();
    form->finish();
    arena_close();
    if (file.warning_count > 0)
        complain("%s could not be read in full, so this trace may be incomplete", file.path);
    else if (!tracing.has_calls)
        complain("%s holds no calls; run the program with CUDIAG_TRACE=1", file.path);
    return tracing.has_calls && !file.failed ? EXIT_FINE : EXIT_TROUBLE;
}

const struct verb trace_verb = {help, trace};
