/* The sections that are about the process that failed first. */
#include "report/sections.h"

#include "base/text.h"
#include "causes/common/queries.h"
#include "causes/names.h"
#include "logs/tame.h"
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

static const cJSON *facts_in(const cJSON *report)
{
    return main_facts(json_get(report, "details"));
}

const char *diagnostic_of(const cJSON *report, const cJSON *failure, bool colour)
{
    const cJSON *first = json_get(report, "first");
    struct style style = {colour, json_get(first, "rank") ? who_is(first) : "",
                          json_get_text(json_get(report, "details"), "log")};
    struct page page = {render_failure(failure, &style)};

    if (json_get(failure, "logged_as"))
        add_line(&page, "note", "the log calls this %s; it was judged again by the rules of cudiag %s",
                 json_get_text(failure, "logged_as"), CUDIAG_VERSION);
    return page.text;
}

const char *diagnostics_section(const cJSON *report)
{
    const char *text = "";

    JSON_EACH (failure, json_get(json_get(report, "details"), "failures"))
        text = text_join(text, "\n", diagnostic_of(report, failure, false));
    return text;
}

static const char *how_it_ended(const cJSON *call)
{
    if (json_get(call, "unfinished"))
        return text_format(" (%s)", json_get_text(call, "unfinished"));
    return json_get_integer(call, "status") != 0 && json_get(call, "status")
               ? text_format(" = %s", status_for_people(call_record_of_json(call)))
               : "";
}

/* As many arguments as fit on the line. */
static const char *call_text(const cJSON *call)
{
    const char *name = function_for_people(json_get_text(call, "function"));
    const char *kernel = symbol_for_people(json_get_text(call, "kernel"));
    const char *list = *kernel ? text_format("%.*s", CALL_WIDTH / 2, kernel) : "";
    const char *outcome = how_it_ended(call);

    JSON_EACH (argument, *kernel ? NULL : json_get(call, "args")) {
        const char *longer = text_join(list, ", ", render_argument(argument));

        if (strlen(name) + strlen(longer) + strlen(outcome) > CALL_WIDTH)
            return text_format("%s(%s)%s", name, text_join(list, ", ", "..."), outcome);
        list = longer;
    }
    return text_format("%s(%s)%s", name, list, outcome);
}

const char *calls_section(const cJSON *report)
{
    const cJSON *calls = json_get(json_get(report, "details"), "last_calls");
    struct page page = {""};
    double latest = 0;

    JSON_EACH (call, calls)
        latest = time_of(call) > latest ? time_of(call) : latest;
    JSON_EACH (call, calls) {
        double age = latest - time_of(call);
        const char *label = time_of(call) <= 0 ? "" : text_format("%+.*fs", age < 100 ? 3 : 0, 0 - age);
        int64_t depth = json_get_integer(call, "depth");

        if (json_get(call, "function"))
            add_line(&page, label, "%*s%s",
                     2 * (int)(depth < 0               ? 0
                               : depth > DEEPEST_SHOWN ? DEEPEST_SHOWN
                                                       : depth),
                     "", call_text(call));
        else
            add_line(&page, label, "mark: %s%s", json_get_text(call, "mark"), json_get_text(call, "text"));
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

/* Without the log's word for it, the release is in the interpreter's name or in a package's path. */
static const char *python_version(const cJSON *system, const struct snapshot *facts)
{
    const char *version = json_get_text(system, "python");

    version = *version ? version : python_in_path(json_get_text(system, "program"));
    EACH (library, facts->libraries)
        version = *version ? version : python_in_path(library->path);
    return version;
}

static const char *driver_text(const cJSON *driver)
{
    int64_t cuda = json_get_integer(driver, "cuda");

    return both(json_get_text(driver, "version"), cuda > 0 ? text_format("for CUDA %s", release_for_people(cuda)) : "");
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

static void add_members(struct page *page, const char *label, const cJSON *object, const char *between)
{
    int index = 0;

    JSON_EACH (member, object) {
        if (member->string && member->valuestring)
            add_item(page, label, index++, text_format("%s%s%s", member->string, between, member->valuestring));
    }
}

static void add_packages(struct page *page, const cJSON *json, const struct snapshot *facts)
{
    int index = 0;

    JSON_EACH (framework, json_get(json, "frameworks"))
        add_item(
            page, "packages", index++,
            text_format("%s%s", json_get_text(framework, "name"), labelled(" ", json_get_text(framework, "version"))));
    EACH (library, facts->libraries) {
        bool is_new = *library->package;

        for (const struct library_file *earlier = facts->libraries.items; earlier < library; earlier++)
            is_new &= !text_equal(earlier->package, library->package);
        if (is_new)
            add_item(page, "packages", index++, library->package);
    }
}

static const char *ending_text(const cJSON *end)
{
    int64_t later = json_get_integer(end, "counted");

    if (!end)
        return "";
    return both(json_get(end, "status") ? text_format("exited with %" PRId64, json_get_integer(end, "status"))
                                        : "aborted",
                later > 0 ? text_format("after %" PRId64 " more failure%s only counted", later,
                                        later == 1 ? " that was" : "s that were")
                          : "");
}

const char *environment_section(const cJSON *report)
{
    const cJSON *details = json_get(report, "details");
    const cJSON *system = json_get(details, "system");
    const cJSON *json = facts_in(report);
    int64_t ranks = json_get_integer(json_get(report, "job"), "ranks");
    const char *os = both(json_get_text(system, "os"), labelled("kernel ", json_get_text(system, "kernel")));
    struct page page = {""};
    struct snapshot facts = *snapshot_of_json(json);

    add_line(&page, "program", "%s", both(json_get_text(system, "program"), ending_text(json_get(details, "end"))));
    add_line(
        &page, "os", "%s",
        both(both(os, labelled("glibc ", json_get_text(system, "glibc"))), labelled("in ", facts.driver.container)));
    add_line(&page, "python", "%s", python_version(system, &facts));
    add_packages(&page, json, &facts);
    add_line(&page, "driver", "%s", driver_text(json_get(json, "driver")));
    EACH (gpu, facts.gpus)
        add_item(&page, "gpus", (int)(gpu - facts.gpus.items), gpu_text(gpu));
    add_line(&page, "ranks", "%s", ranks > 1 ? text_format("%" PRId64, ranks) : "");
    add_members(&page, "set", json_get(json, "variables"), "=");
    add_members(&page, "missing", json_get(json, "missing"), ": ");
    add_line(&page, "cudiag", "%s", json_get_text(system, "version"));
    return page.text;
}

static const char *library_text(const struct library_file *library)
{
    return *version_of(library) ? text_format("%s (%s)", library->path, version_of(library)) : library->path;
}

const char *libraries_section(const cJSON *report)
{
    struct page page = {""};
    struct snapshot facts = *snapshot_of_json(facts_in(report));

    EACH (library, facts.libraries)
        add_item(&page, "loaded", (int)(library - facts.libraries.items), library_text(library));
    return page.text;
}

const char *stack_section(const cJSON *report)
{
    const cJSON *stack = json_get(facts_in(report), "stack");
    struct page page = {""};
    int index = 0;

    JSON_EACH (frame, json_get(stack, "python")) {
        if (index < MOST_FRAMES)
            add_line(&page, index++ ? "" : "python", "%s:%" PRId64 " in %s", json_get_text(frame, "file"),
                     json_get_integer(frame, "line"), json_get_text(frame, "function"));
    }
    index = 0;
    JSON_EACH (frame, json_get(stack, "native")) {
        if (index < MOST_FRAMES && *native_place(frame))
            add_line(&page, index++ ? "" : "native", "%s", native_place(frame));
    }
    return page.text;
}
