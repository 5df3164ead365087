/* The sections that are about the job. */
#include "report/sections.h"

#include "base/text.h"
#include "logs/tame.h"
#include "render/render.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

enum {
    MOST_ITEMS = 32,
    OTHERS_SHOWN = 3,
    WARNINGS_SHOWN = 8,
    RANGES_WIDTH = 60,
    SHORT_VALUES = 40
};

void add_line(struct page *page, const char *label, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = text_vformat(format, arguments);
    va_end(arguments);
    if (*text)
        page->text = text_join(page->text, "", render_line(label, text));
}

static const char *counted(int64_t count, const char *one, const char *many)
{
    return text_format("%" PRId64 " %s", count, count == 1 ? one : many);
}

static const char *on_host(const cJSON *object)
{
    return json_get(object, "host") ? text_format(" on %s", json_get_text(object, "host")) : "";
}

const char *who_is(const cJSON *process)
{
    if (json_get(process, "rank"))
        return text_format("rank %" PRId64 "%s", json_get_integer(process, "rank"), on_host(process));
    if (json_get(process, "pid"))
        return text_format("process %" PRId64 "%s", json_get_integer(process, "pid"), on_host(process));
    if (json_get(process, "prefix"))
        return text_format("the process labelled %s", json_get_text(process, "prefix"));
    return "a process";
}

const char *clock_text(double time)
{
    char text[64] = "";
    struct tm parts;

    if (time > 0 && localtime_r(&(time_t){(time_t)time}, &parts))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S %Z", &parts);
    return text_format("%s", text);
}

static const char *ranks_text(const char *ranges)
{
    const char *cut = strlen(ranges) > RANGES_WIDTH ? memrchr(ranges, ',', RANGES_WIDTH) : NULL;

    if (cut)
        ranges = text_format("%.*s,...", (int)(cut - ranges), ranges);
    return text_format("%s %s", strpbrk(ranges, ",-") ? "ranks" : "rank", ranges);
}

static const char *members_text(const cJSON *group)
{
    int64_t count = json_get_integer(group, "count");

    if (!json_get(group, "ranks"))
        return text_format("%s%s", counted(count, "process", "processes"), on_host(group));
    return text_format("%s%s%s", ranks_text(json_get_text(group, "ranks")),
                       count > 1 ? text_format(" (%" PRId64 ")", count) : "", on_host(group));
}

static const char *job_name(const cJSON *job)
{
    const char *task = json_get_text(job, "array_task");

    if (!json_get(job, "id"))
        return "";
    return text_format("job %s%s", json_get_text(job, "id"), *task ? text_format(" (array task %s)", task) : "");
}

bool has_peers(const cJSON *report)
{
    return cJSON_GetArraySize(json_get(report, "groups")) > 0 ||
           json_get_integer(json_get(report, "no_log"), "count") > 0;
}

static bool has_verdict(const cJSON *report, const char *verdicts)
{
    return text_matches(json_get_text(report, "verdict"), verdicts);
}

static const char *verdict_text(const cJSON *report)
{
    const char *who = who_is(json_get(report, "first"));
    bool alone = !has_peers(report);

    if (has_verdict(report, "no-failure"))
        return alone ? text_format("%s logged no failure", who) : "no log holds a failure";
    if (has_verdict(report, "warned"))
        return text_format("%s logged %s", who, alone ? "only a warning" : "the first warning, and none a failure");
    if (has_verdict(report, "unseen"))
        return alone ? text_format("%s only followed another rank's failure", who) : "no log shows what failed first";
    if (has_verdict(report, "stopped"))
        return text_format("%s was %s", who, alone ? "stopped" : "the first to be stopped");
    if (has_verdict(report, "all-alike"))
        return text_format("all failed alike, and %s was the first", who);
    if (has_verdict(report, "possibly-first"))
        return text_format("%s %s", who, alone ? "logged a failure" : "possibly failed first");
    return text_format("%s failed%s", who, alone ? "" : " first");
}

const char *title_of(const cJSON *report)
{
    const cJSON *job = json_get(report, "job");
    const char *name = job_name(job);
    const char *time = has_verdict(report, "no-failure,unseen") ? "" : clock_text(time_of(json_get(report, "first")));

    if (json_get_integer(job, "restart") > 0)
        name = text_join(name, ", ", text_format("restart %" PRId64, json_get_integer(job, "restart")));
    if (json_get(job, "step"))
        name = text_join(name, ", ", text_format("step %s", json_get_text(job, "step")));
    return text_printable(text_format("%s%s%s%s", text_join(name, ": ", verdict_text(report)), *time ? ", at " : "",
                                      time, json_get_flag(report, "incomplete") ? " (may be incomplete)" : ""));
}

static const char *duration_text(double seconds)
{
    if (seconds < 1)
        return text_format("%.0f ms", seconds * 1000);
    return seconds < 120 ? text_format("%.1f s", seconds) : text_format("%.0f min", seconds / 60);
}

static const char *time_after_first(const cJSON *report, const cJSON *process)
{
    double first = time_of(json_get(report, "first"));
    double time = time_of(process);
    bool same_clock = text_equal(json_get_text(process, "host"), json_get_text(json_get(report, "first"), "host"));

    if (first <= 0 || time <= 0)
        return "at an unknown time";
    if (time >= first)
        return text_format("%s later", duration_text(time - first));
    return text_format("%s earlier%s", duration_text(first - time), same_clock ? "" : " by its node's clock");
}

static void add_rest(struct page *page, int64_t count, int shown)
{
    if (count > shown)
        add_line(page, "", "and %" PRId64 " more: see --json", count - shown);
}

static void add_warnings(struct page *page, const cJSON *report)
{
    const cJSON *warnings = json_get(report, "warnings");
    const cJSON *missing = json_get(report, "no_log");
    int count = 0;

    JSON_EACH (warning, json_get(warnings, "first")) {
        const char *line = json_get(warning, "line") ? text_format(":%" PRId64, json_get_integer(warning, "line")) : "";

        if (count++ < WARNINGS_SHOWN)
            add_line(page, "warning", "%s%s: %s", json_get_text(warning, "file"), line,
                     json_get_text(warning, "reason"));
    }
    add_rest(page, json_get_integer(warnings, "count"), WARNINGS_SHOWN);
    if (json_get(missing, "ranks"))
        add_line(page, "warning", "no log was read from %s", members_text(missing));
}

const char *caveats_section(const cJSON *report)
{
    const cJSON *rival = json_get(report, "rival");
    int64_t unread = json_get_integer(report, "unread");
    struct page page = {""};

    if (has_verdict(report, "unseen") && json_get_integer(json_get(report, "no_log"), "count") > 0)
        add_line(&page, "look at", "the output of %s, which left no log",
                 ranks_text(json_get_text(json_get(report, "no_log"), "ranks")));
    if (has_verdict(report, "stopped") && has_peers(report))
        add_line(&page, "note",
                 "a time limit or a cancellation does this, and so does a launcher that has lost a rank");
    if (rival && !has_verdict(report, "all-alike,unseen"))
        add_line(&page, "note", "%s came %s, and only the nodes' clocks say which was first", who_is(rival),
                 time_after_first(report, rival));
    add_warnings(&page, report);
    if (unread > 0)
        add_line(&page, "note", "%s could not be read in full, so the first failure may be missing",
                 counted(unread, "file", "files"));
    return page.text;
}

static void add_group(struct page *page, const cJSON *report, const cJSON *group)
{
    const cJSON *earliest = json_get(group, "earliest");
    const char *role = json_get_text(group, "role");
    const char *label = text_equal(role, "follower") ? "followed" : text_equal(role, "other") ? "also" : role;
    bool is_several = json_get_integer(group, "count") > 1;

    if (text_equal(role, "no-failure")) {
        add_line(page, "quiet", "%s logged no failure", members_text(group));
        return;
    }
    add_line(page, label, "%s, %s%s", members_text(group), is_several ? "the first " : "",
             time_after_first(report, earliest));
    add_line(page, "", "%s%s", json_get_text(earliest, "headline"),
             json_get_flag(group, "headlines_vary") ? text_format(" (%s)", who_is(earliest)) : "");
}

const char *some_peers(const cJSON *report, int most)
{
    const cJSON *missing = json_get(report, "no_log");
    struct page page = {""};
    int count = 0;

    JSON_EACH (group, json_get(report, "groups")) {
        if (count++ < most)
            add_group(&page, report, group);
    }
    add_rest(&page, count, most);
    if (json_get_integer(missing, "count") > 0) {
        add_line(&page, "no log", "%s%s", members_text(missing),
                 json_get(json_get(report, "job"), "ranks") ? "" : ", and any above the highest that left one");
        add_line(&page, "", "a rank leaves none if it ends without a CUDA failure, or writes to another folder");
    }
    return page.text;
}

static void add_difference(struct page *page, const cJSON *difference)
{
    const char *here = json_get_text(difference, "here");
    const char *elsewhere = json_get_text(difference, "elsewhere");
    const char *others = counted(json_get_integer(difference, "others"), "other", "others");
    const char *sharers = json_get_text(difference, "shared_with");
    const char *what = json_get_text(difference, "what");
    const char *node = json_get(difference, "host") ? " of this node" : "";
    const char *where = *sharers ? text_format("here and on %s%s", ranks_text(sharers), node) : "here";

    if (strlen(here) + strlen(elsewhere) < SHORT_VALUES) {
        add_line(page, "differs", "%s: %s %s, but %s on %s", what, here, where, elsewhere, others);
    } else {
        add_line(page, "differs", "%s %s: %s", what, where, here);
        add_line(page, "", "but on %s: %s", others, elsewhere);
    }
}

const char *some_differences(const cJSON *report, int most)
{
    struct page page = {""};
    int count = 0;

    JSON_EACH (difference, json_get(report, "differences")) {
        if (count++ < most)
            add_difference(&page, difference);
    }
    add_rest(&page, count, most);
    return page.text;
}

const char *peers_section(const cJSON *report)
{
    return some_peers(report, MOST_ITEMS);
}

const char *differences_section(const cJSON *report)
{
    return some_differences(report, MOST_ITEMS);
}

static const char *step_name(const cJSON *part)
{
    return json_get(part, "step") ? text_format("step %s", json_get_text(part, "step")) : "outside the steps";
}

static const char *attempt_name(const cJSON *part)
{
    return text_format("--restart %" PRId64, json_get_integer(part, "restart"));
}

static const char *other_job_name(const cJSON *part)
{
    return json_get(part, "id") ? text_format("--%s", job_name(part)) : "no job";
}

static void add_others(struct page *page, const char *label, const cJSON *others, const char *(*name)(const cJSON *))
{
    int left = cJSON_GetArraySize(json_get(others, "last"));

    JSON_EACH (part, json_get(others, "last")) {
        const cJSON *first = json_get(part, "first");

        if (left-- > OTHERS_SHOWN)
            continue;
        add_line(page, label, "%s: %s, %s: %s, %s", name(part), counted(json_get_integer(part, "logs"), "log", "logs"),
                 who_is(first), json_get(first, "cause") ? json_get_text(first, "cause") : "no failure",
                 clock_text(time_of(first)));
        label = "";
    }
    if (json_get_integer(others, "count") > OTHERS_SHOWN)
        add_line(page, "", "and %" PRId64 " more", json_get_integer(others, "count") - OTHERS_SHOWN);
}

const char *elsewhere_section(const cJSON *report)
{
    struct page page = {""};

    add_others(&page, "steps", json_get(report, "other_steps"), step_name);
    add_others(&page, "attempts", json_get(report, "other_attempts"), attempt_name);
    add_others(&page, "jobs", json_get(report, "other_jobs"), other_job_name);
    return page.text;
}
