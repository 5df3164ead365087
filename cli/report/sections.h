/* The parts of a report as plain text, for every form to frame in its own way. Each is a pure function of the report,
 * is empty if there is nothing to say, has no control character from a log, and needs the arena. */
#pragma once

#include "model/json.h"

struct page {
    const char *text;
};

/* A line in the diagnostic's columns, unless its text is empty. */
PRINTF(3) void add_line(struct page *page, const char *label, const char *format, ...);

/* "rank 17 on node03", from an object with a rank or a pid, and a host. */
const char *who_is(const cJSON *process);
const char *clock_text(double time);

/* Whether there is more to the job than the first process. */
bool has_peers(const cJSON *report);

/* One line, without its end. */
const char *title_of(const cJSON *report);

/* The diagnostic of one of the first process's failures. */
const char *diagnostic_of(const cJSON *report, const cJSON *failure, bool colour);

/* Two of the sections, with at most so many items. */
const char *some_peers(const cJSON *report, int most);
const char *some_differences(const cJSON *report, int most);

typedef const char *section(const cJSON *report);
section caveats_section, diagnostics_section, peers_section, differences_section, elsewhere_section;
section calls_section, environment_section, libraries_section, stack_section;
