/* The sections that are about the process that failed first. */
#include "report/sections.h"

#include "base/text.h"
#include "causes/common/names.h"
#include "causes/common/queries.h"
#include "logs/reader.h"
#include "render/render.h"
#include "report/details.h"

#include <inttypes.h>
#include <string.h>

enum {
    CALL_WIDTH = 100,
    DEEPEST_SHOWN = 4,
    MOST_ITEMS = 40,
    MOST_FRAMES = 12
};

const char *diagnostic_of(const struct job_report *report, const struct logged_record *failure, bool colour)
{
    struct style style = {colour, report->first.rank != UNKNOWN ? who_is(&report->first) : "", report->details.log};
    struct page page = {render_failure(&failure->typed->failure, &style)};

    if (*failure->logged_as)
        add_line(&page, "note", "the log calls this %s; it was judged again by the rules of cudiag %s",
                 failure->logged_as, CUDIAG_VERSION);
    return page.text;
}

const char *diagnostics_section(const struct job_report *report)
{
    const char *text = "";

    EACH (failure, report->details.failures)
        text = text_join(text, "\n", diagnostic_of(report, failure, false));
    return text;
}

static const char *how_it_ended(const struct call_record *call)
{
    if (call->unfinished)
        return text_format(" (%s)", unfinished_state_name(call->unfinished));
    return call->status.present && call->status.value != 0 ? text_format(" = %s", status_for_people(call)) : "";
}

/* As many arguments as fit on the line. */
static const char *call_text(const struct call_record *call)
{
    const char *name = function_for_people(call->function);
    const char *kernel = symbol_for_people(call->kernel);
    const char *list = *kernel ? text_format("%.*s", CALL_WIDTH / 2, kernel) : "";
    const char *outcome = how_it_ended(call);

    for (int i = 0; !*kernel && i < call->arguments.count; i++) {
        const char *longer = text_join(list, ", ", render_argument(&call->arguments.items[i]));

        if (strlen(name) + strlen(longer) + strlen(outcome) > CALL_WIDTH)
            return text_format("%s(%s)%s", name, text_join(list, ", ", "..."), outcome);
        list = longer;
    }
    return text_format("%s(%s)%s", name, list, outcome);
}

const char *calls_section(const struct job_report *report)
{
    struct page page = {""};
    int64_t latest = 0;

    EACH (item, report->details.last_calls)
        latest = time_of(item->typed) > latest ? time_of(item->typed) : latest;
    EACH (item, report->details.last_calls) {
        const struct any_record *record = item->typed;
        double age = in_seconds(latest) - in_seconds(time_of(record));
        const char *label = time_of(record) ? text_format("%+.*fs", age < 100 ? 3 : 0, 0 - age) : "";

        if (record->type == RECORD_CALL) {
            int depth = record->call.depth > DEEPEST_SHOWN ? DEEPEST_SHOWN : (int)record->call.depth;

            add_line(&page, label, "%*s%s", depth > 0 ? 2 * depth : 0, "", call_text(&record->call));
        } else if (record->type == RECORD_MARK) {
            add_line(&page, label, "mark: %s", record->mark.text);
        }
    }
    return page.text;
}

static const char *labelled(const char *before, const char *value)
{
    return *value ? text_format("%s%s", before, value) : "";
}

static const char *both(const char *one, const char *other)
{
    return *other ? text_join(one, ", ", other) : one;
}

static const char *python_in_path(const char *path)
{
    const char *name = strstr(path, "/python3.");

    if (!name)
        return "";
    name += strlen("/python");
    return text_slice(name, strspn(name, "0123456789."));
}

/* If the log does not give it, the release is in the interpreter's name or in a package's path. */
static const char *python_version(const struct report_system *system, const struct snapshot *facts)
{
    const char *version = system->python;

    version = *version ? version : python_in_path(system->program);
    EACH (library, facts->libraries)
        version = *version ? version : python_in_path(library->path);
    return version;
}

static const char *driver_text(const struct driver_info *driver)
{
    int64_t cuda = driver->cuda;

    return both(driver->version, cuda > 0 ? text_format("for CUDA %s", release_for_people(cuda)) : "");
}

static const char *gpu_text(const struct gpu_info *gpu)
{
    const char *text = gpu->ordinal >= 0 ? text_format("%" PRId64 ": %s", gpu->ordinal, gpu->name)
                                         : text_format("not in use: %s", gpu->name);

    text = both(text, gpu->architecture > 0 ? text_format("sm_%" PRId64, gpu->architecture) : "");
    if (gpu->total > 0)
        text = both(text, text_format("%s%s", gpu->free >= 0 ? text_format("%s free of ", text_bytes(gpu->free)) : "",
                                      text_bytes(gpu->total)));
    return text;
}

/* The label goes on a list's first line. */
static void add_item(struct page *page, const char *label, int index, const char *text)
{
    if (index <= MOST_ITEMS)
        add_line(page, index == 0 ? label : "", "%s", index < MOST_ITEMS ? text : "and more: see --json");
}

static void add_named(struct page *page, const char *label, struct named_string_list list, const char *between)
{
    EACH (item, list)
        add_item(page, label, (int)(item - list.items), text_format("%s%s%s", item->name, between, item->value));
}

static void add_packages(struct page *page, const struct snapshot *facts)
{
    int index = 0;

    EACH (framework, facts->frameworks)
        add_item(page, "packages", index++, text_format("%s%s", framework->name, labelled(" ", framework->version)));
    EACH (library, facts->libraries) {
        bool is_new = *library->package;

        for (const struct library_file *earlier = facts->libraries.items; earlier < library; earlier++)
            is_new &= !text_equal(earlier->package, library->package);
        if (is_new)
            add_item(page, "packages", index++, library->package);
    }
}

static const char *ending_text(const struct any_record *record)
{
    if (!record)
        return "";

    const struct end_record *end = &record->end;
    return both(end->status.present ? text_format("exited with %" PRId64, end->status.value) : "aborted",
                end->counted > 0 ? text_format("after %" PRId64 " more failure%s only counted", end->counted,
                                               end->counted == 1 ? " that was" : "s that were")
                                 : "");
}

const char *environment_section(const struct job_report *report)
{
    const struct report_system *system = &report->details.system;
    const struct snapshot facts = main_facts(&report->details);
    int64_t ranks = report->job.ranks;
    const char *os = both(system->os, labelled("kernel ", system->kernel));
    struct page page = {""};

    add_line(&page, "program", "%s", both(system->program, ending_text(report->details.end.typed)));
    add_line(&page, "os", "%s",
             both(both(os, labelled("glibc ", system->glibc)), labelled("in ", facts.driver.container)));
    add_line(&page, "python", "%s", python_version(system, &facts));
    add_packages(&page, &facts);
    add_line(&page, "driver", "%s", driver_text(&facts.driver));
    EACH (gpu, facts.gpus)
        add_item(&page, "gpus", (int)(gpu - facts.gpus.items), gpu_text(gpu));
    add_line(&page, "ranks", "%s", ranks > 1 ? text_format("%" PRId64, ranks) : "");
    add_named(&page, "set", facts.variables, "=");
    add_named(&page, "missing", logged_missing_facts(main_record(&report->details)), ": ");
    add_line(&page, "cudiag", "%s", system->version);
    return page.text;
}

static const char *library_text(const struct library_file *library)
{
    return *version_of(library) ? text_format("%s (%s)", library->path, version_of(library)) : library->path;
}

const char *libraries_section(const struct job_report *report)
{
    struct page page = {""};
    const struct snapshot facts = main_facts(&report->details);

    EACH (library, facts.libraries)
        add_item(&page, "loaded", (int)(library - facts.libraries.items), library_text(library));
    return page.text;
}

const char *stack_section(const struct job_report *report)
{
    const struct stack_trace stack = main_facts(&report->details).stack;
    struct page page = {""};
    int index = 0;

    EACH (frame, stack.python) {
        if (index < MOST_FRAMES)
            add_line(&page, index++ ? "" : "python", "%s:%" PRId64 " in %s", frame->file, frame->line, frame->function);
    }
    index = 0;
    EACH (frame, stack.native) {
        if (index < MOST_FRAMES && *native_place(frame))
            add_line(&page, index++ ? "" : "native", "%s", native_place(frame));
    }
    return page.text;
}
