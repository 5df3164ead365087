/* A chart with a row for each rank and a dot for each process, at the time when it failed. */
#include "report/forms.h"

#include "base/text.h"
#include "command/verb.h"
#include "report/chart.h"
#include "report/sections.h"

#include <inttypes.h>

enum {
    ROW_HEIGHT = 24,
    TALLEST = 384,
    MOST_RULES = 8
};

/* Later ones are drawn over earlier ones. */
static const struct role_style {
    enum peer_role role;
    const char *colour;
    const char *meaning; /* NULL to name the process */
} roles[] = {
    {PEER_WARNED, "rest", "only warned"},
    {PEER_FOLLOWER, "c0", "followed"},
    {PEER_OTHER, "c3", "failed in another way"},
    {PEER_SAME, "c1", "failed in the same way"},
    {PEER_FIRST, "alarm", NULL},
};

static bool is_drawn(const struct report_process *process)
{
    return process->time > 0 && *process->cause;
}

/* Processes with no rank take a row each. */
static double row_of(const struct report_process *process, int index)
{
    return process->rank != UNKNOWN ? (double)process->rank : index;
}

static void print_dot(const struct chart *chart, const struct report_process *process, double row,
                      const struct role_style *role)
{
    bool is_first = role->role == PEER_FIRST;
    double x = chart_x(chart, in_seconds(process->time));
    double y = chart_y(chart, chart->top - row);

    const char *who = html_text(text_printable(who_is(process)));

    print(
        "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\" style=\"fill: var(--%s)\"><title>%s: %s, %+.3f s</title></circle>\n",
        x, y,
        is_first                  ? 7
        : chart->height < TALLEST ? 5
                                  : 3,
        role->colour, who, html_text(text_printable(process->cause)), in_seconds(process->time) - chart->origin);
}

static bool print_dots(const struct chart *chart, const struct report_process_list *processes,
                       const struct role_style *role)
{
    bool any = false;
    int index = 0;

    EACH (process, *processes) {
        if (is_drawn(process) && process->role == role->role) {
            print_dot(chart, process, row_of(process, index), role);
            any = true;
        }
        index++;
    }
    return any;
}

static struct chart measure(const struct job_report *report)
{
    struct chart chart = {.origin = in_seconds(report->first.time), .top = (double)report->job.ranks - 1};
    int index = 0;

    EACH (process, report->processes) {
        double row = row_of(process, index++);

        chart.top = row > chart.top ? row : chart.top;
        if (is_drawn(process))
            chart_include(&chart, in_seconds(process->time));
    }
    chart.top = chart.top < 1 ? 1 : chart.top;
    chart.height = chart.top * ROW_HEIGHT < TALLEST ? (int)chart.top * ROW_HEIGHT : TALLEST;
    return chart;
}

void print_time_line(const struct job_report *report)
{
    const struct report_process_list *processes = &report->processes;
    bool is_used[COUNT(roles)];

    if (processes->count < 2 || !is_drawn(&report->first))
        return;

    struct chart chart = measure(report);
    int64_t step = 1;
    while ((double)step * MOST_RULES <= chart.top)
        step *= 2;
    print("<h2>When each rank failed</h2>\n");
    chart_open(&chart, "The ranks on a time line");
    for (int64_t row = 0; report->first.rank != UNKNOWN && row <= (int64_t)chart.top; row += step)
        chart_rule(&chart, chart.top - (double)row, text_format("rank %" PRId64, row));
    for (size_t i = 0; i < COUNT(roles); i++)
        is_used[i] = print_dots(&chart, processes, &roles[i]);
    chart_close();
    print("<ul>\n");
    for (size_t i = COUNT(roles); i-- > 0;)
        if (is_used[i])
            print_key(roles[i].colour,
                      roles[i].meaning ? roles[i].meaning : text_format("first: %s", who_is(&report->first)));
    print("</ul>\n<p>Each time is by its own node's clock. An empty row is a rank that logged no failure.</p>\n");
}
