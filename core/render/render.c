#include "render/render.h"

#include "base/text.h"
#include "causes/diagnose.h"
#include "causes/facts.h"
#include "causes/names.h"

#include <inttypes.h>
#include <string.h>

/* The whole message stays near what a pipe writes at once, so that ranks' lines don't mix. */
enum {
    TEXT_WIDTH = 108,
    LONGEST_LINE = 600,
    INSIDE_SHOWN = 3,
    WORDS_SHOWN = 3
};

enum {
    ANSI_RED = 31,
    ANSI_YELLOW = 33
};

struct page {
    const char *text;
    int lines;
};

const char *render_line(const char *label, const char *text)
{
    if (strlen(text) > LONGEST_LINE)
        text = text_format("%.*s...", LONGEST_LINE, text);
    return text_format("  %-8s %s\n", text_printable(label), text_printable(text));
}

/* Adds a line if that leaves `reserved` for what must follow. */
static void add_line(struct page *page, int reserved, const char *label, const char *text)
{
    if (!*text || page->lines + reserved >= MOST_LINES)
        return;
    page->text = text_format("%s%s", page->text, render_line(label, text));
    page->lines++;
}

const char *render_argument(const cJSON *argument)
{
    return text_format("%s=%s", argument->string ? argument->string : "", json_as_text(argument));
}

/* Empty for a call with no status. */
static const char *result_text(const cJSON *call, const struct call_fact *parsed)
{
    return json_get(call, "status") ? text_format(" = %s", parsed->status_name) : "";
}

const char *render_call(const cJSON *call)
{
    struct call_fact parsed = call_parse(call);
    const char *arguments = "";

    JSON_EACH (argument, json_get(call, "args"))
        arguments = text_join(arguments, ", ", render_argument(argument));
    if (strlen(parsed.name) + strlen(arguments) > TEXT_WIDTH)
        arguments = text_format("%.*s...", TEXT_WIDTH * 3 / 4, arguments);
    return text_format("%s(%s)%s", parsed.name, arguments, result_text(call, &parsed));
}

static void add_call(struct page *page, const cJSON *call)
{
    struct call_fact parsed = call_parse(call);
    const char *label = "call";
    const char *line = text_format("%s(", parsed.name);

    JSON_EACH (argument, json_get(call, "args")) {
        const char *text = text_format("%s%s", render_argument(argument), argument->next ? "," : "");

        if (strlen(line) + strlen(text) >= TEXT_WIDTH) {
            add_line(page, MOST_LINES / 2, label, line);
            label = "";
            line = " ";
        }
        line = text_format("%s%s%s", line, ends_with(line, "(") ? "" : " ", text);
    }
    add_line(page, 0, label, text_format("%s)%s", line, result_text(call, &parsed)));
}

static void add_words(struct page *page, const cJSON *facts)
{
    const char *words = json_get_text(facts, "words");
    int shown = 0;

    for (const char *line; shown < WORDS_SHOWN && (line = text_split(&words, '\n'));) {
        if (line[strspn(line, " ")])
            add_line(page, 0, shown++ ? "" : "says", line);
    }
}

static void add_failure(struct page *page, const cJSON *facts)
{
    const cJSON *load = json_get(facts, "load");
    int shown = 0;

    if (json_get(facts, "call")) {
        add_call(page, json_get(facts, "call"));
    } else {
        add_line(page, 0, json_get_flag(load, "is_lookup") ? "lookup" : "load", json_get_text(load, "name"));
        add_line(page, 0, "loader", json_get_text(load, "error"));
    }
    JSON_EACH (inner, json_get(facts, "inside")) {
        struct call_fact parsed = call_parse(inner);

        if (shown < INSIDE_SHOWN)
            add_line(page, 0, shown++ ? "" : "inside", text_format("%s = %s", parsed.name, parsed.status_name));
    }
    add_words(page, facts);
    add_line(page, 0, "at", place_in_program(json_get(facts, "stack")));
    add_line(page, 0, "after", json_get_text(facts, "mark"));
}

static const char *ending_text(const cJSON *held)
{
    int64_t status = json_get_integer(held, "exit_status");
    int64_t signal = json_get_integer(held, "signal");

    if (signal != JSON_UNKNOWN)
        return text_format("sent itself signal %" PRId64, signal);
    return status == JSON_UNKNOWN ? "aborted" : text_format("exited with %" PRId64, status);
}

static const char *held_text(const cJSON *held)
{
    int64_t milliseconds = json_get_integer(held, "milliseconds");

    if (!held)
        return "";
    return text_format("%" PRId64 ".%" PRId64 " s before the process %s; it may be unrelated", milliseconds / 1000,
                       milliseconds % 1000 / 100, ending_text(held));
}

static const char *death_text(const cJSON *death)
{
    return text_format("of %s, in this call",
                       json_get(death, "signal") ? json_get_text(death, "signal") : "a signal that is not known");
}

/* The log lists all that is missing. These two take most from the message. */
static const char *missing_text(const cJSON *facts, const cJSON *cause)
{
    const char *nvml = json_get_text(json_get(facts, "missing"), "nvml");
    const char *python = json_get_text(json_get(facts, "missing"), "python_stack");
    bool nvml_matters = *nvml && text_matches(json_get_text(cause, "id"), "memory-*,unknown");

    return text_join(nvml_matters ? text_format("NVML (%s)", nvml) : "", *python ? "; " : "",
                     *python ? text_format("Python's stack (%s)", python) : "");
}

const char *render_headline(const cJSON *record, bool colour)
{
    const cJSON *cause = best_cause(record);
    const char *severity = json_get_text(record, "severity");
    const char *tag = text_printable(text_format("%s[%s]", severity, json_get_text(cause, "id")));

    if (colour)
        tag = text_format("\033[1;%dm%s\033[0m", text_equal(severity, "error") ? ANSI_RED : ANSI_YELLOW, tag);
    return text_format("%s: %s", tag, text_printable(json_get_text(cause, "summary")));
}

const char *render_failure(const cJSON *record, const struct style *style)
{
    const cJSON *facts = json_get(record, "facts");
    const cJSON *cause = best_cause(record);
    const char *who = *style->who ? text_format(" (%s)", text_printable(style->who)) : "";
    struct page page = {text_format("cudiag: %s%s\n", render_headline(record, style->colour), who), 1};
    int after_evidence = cJSON_GetArraySize(json_get(cause, "fix")) + 1;
    const char *label = "fix";

    add_failure(&page, facts);
    if (json_get(facts, "death") && !text_matches(json_get_text(cause, "id"), "crash,killed"))
        add_line(&page, after_evidence, "died", death_text(json_get(facts, "death")));
    add_line(&page, after_evidence, "when", held_text(json_get(facts, "held_until")));
    JSON_EACH (line, json_get(cause, "evidence"))
        add_line(&page, after_evidence, json_get_text(line, "label"), json_get_text(line, "text"));
    add_line(&page, after_evidence, "missing", missing_text(facts, cause));
    JSON_EACH (fix, json_get(cause, "fix")) {
        add_line(&page, 1, label, json_as_text(fix));
        label = "";
    }
    add_line(&page, 0, "log", style->log);
    return page.text;
}
