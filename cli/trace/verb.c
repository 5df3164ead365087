#include "base/arena.h"
#include "base/text.h"
#include "logs/reader.h"
#include "trace/forms.h"
#include "verbs.h"

#include <stdlib.h>

static const char help[] =
    "Usage: cudiag trace [--summary | --perfetto] LOG\n"
    "\n"
    "Prints the calls that CUDIAG_TRACE logged, each with those that it made below it. LOG may be - for stdin.\n"
    "\n"
    "  --summary    Counts, failures and host time by function, and the commonest GEMM shapes\n"
    "  --perfetto   The Chrome trace format, for ui.perfetto.dev, with a track for device memory\n";

/* Perfetto counts nanoseconds in 64 bits. */
#define MOST_SECONDS 4e9

struct tracing {
    const struct trace_form *form;
    bool has_records;
    bool has_calls;
};

static int64_t microseconds_in(const cJSON *record, const char *name)
{
    double seconds = cJSON_GetNumberValue(json_get(record, name));

    return seconds > 0 && seconds < MOST_SECONDS ? (int64_t)(seconds * 1e6 + 0.5) : 0;
}

static void visit(const struct log_record *record, void *context)
{
    struct tracing *tracing = context;

    tracing->has_records = true;
    tracing->has_calls |= text_equal(record->type, "call");
    arena_open();

    const cJSON *json = parse_record(record);
    if (json)
        tracing->form->take(&(struct event){record->type, json, record->process, microseconds_in(json, "time"),
                                            microseconds_in(json, "seconds")});
    arena_close();
}

static int trace(int count, char **words)
{
    static const struct option options[] = {
        {"summary", no_argument, NULL, 's'}, {"perfetto", no_argument, NULL, 'p'}, {0}};
    const struct trace_form *form = &nested_form;

    for (int option; (option = next_option(count, words, options, OPTIONS_ANYWHERE)) != -1;) {
        if (form != &nested_form)
            usage_error("it takes one of --summary and --perfetto");
        form = option == 's' ? &summary_form : &perfetto_form;
    }
    if (optind != count - 1)
        usage_error("it takes one log");

    struct log_file file = {.path = words[optind]};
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
