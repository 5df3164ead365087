#include "report/chart.h"

#include "base/text.h"
#include "command/verb.h"
#include "report/forms.h"

enum {
    MARGIN_ABOVE = 14,
    MARGIN_BELOW = 34,
    INSET = 12,
    MOST_TICKS = 10,
    MINUTE = 60,
    HOUR = 60 * MINUTE
};

#define SHORTEST_SPAN 0.001

void chart_include(struct chart *chart, double time)
{
    chart->earliest = chart->earliest > 0 && chart->earliest < time ? chart->earliest : time;
    chart->latest = chart->latest > time ? chart->latest : time;
}

static double span_of(const struct chart *chart)
{
    return chart->latest - chart->earliest > SHORTEST_SPAN ? chart->latest - chart->earliest : SHORTEST_SPAN;
}

double chart_x(const struct chart *chart, double time)
{
    return CHART_LEFT + INSET + (time - chart->earliest) / span_of(chart) * (CHART_RIGHT - CHART_LEFT - 2 * INSET);
}

double chart_y(const struct chart *chart, double value)
{
    return MARGIN_ABOVE + chart->height * (1 - value / (chart->top > 0 ? chart->top : 1));
}

double round_step(double span, int most)
{
    double power = SHORTEST_SPAN;

    while (5 * power * most < span)
        power *= 10;
    if (power * most >= span)
        return power;
    return 2 * power * most >= span ? 2 * power : 5 * power;
}

static void print_time_axis(const struct chart *chart)
{
    double span = span_of(chart);
    int unit = span > 5 * HOUR ? HOUR : span > 5 * MINUTE ? MINUTE : 1;
    const char *unit_name = unit == HOUR ? "h" : unit == MINUTE ? "min" : "s";
    double step = round_step(span / unit, MOST_TICKS);
    int64_t last = (int64_t)((chart->latest - chart->origin) / unit / step);

    for (int64_t tick = (int64_t)((chart->earliest - chart->origin) / unit / step); tick <= last; tick++) {
        double x = chart_x(chart, chart->origin + (double)tick * step * unit);

        print("<line x1=\"%.1f\" x2=\"%.1f\" y1=\"%d\" y2=\"%d\"/>", x, x, MARGIN_ABOVE,
              MARGIN_ABOVE + chart->height + 8);
        print("<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s%g %s</text>\n", x, MARGIN_ABOVE + chart->height + 24,
              tick > 0 ? "+" : "", (double)tick * step, unit_name);
    }
}

void chart_open(const struct chart *chart, const char *description)
{
    print("<figure><svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", CHART_WIDTH,
          MARGIN_ABOVE + chart->height + MARGIN_BELOW, description);
    print_time_axis(chart);
}

void chart_close(void)
{
    print("</svg></figure>\n");
}

void chart_rule(const struct chart *chart, double value, const char *label)
{
    double y = chart_y(chart, value);

    print("<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>", CHART_LEFT, CHART_RIGHT, y, y);
    print("<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n", CHART_LEFT - 6, y + 4, label);
}

void print_key(const char *colour, const char *text)
{
    print("<li><i style=\"background: var(--%s)\"></i>%s</li>\n", colour, html_text(text_printable(text)));
}
