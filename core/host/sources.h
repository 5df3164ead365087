/* Adds to a snapshot's frames what only the program's files know: their lines, and the text of those. */
#pragma once

#include "model/model.h"

/* `started` is when the process began, by the real-time clock: a file that has changed since is not the code that ran.
 * This reads regular files only, and stops after a few dozen or a fraction of a second. `mappings` is the text of
 * its /proc/PID/maps, or NULL. */
void describe_sources(struct snapshot *snapshot, int64_t started, bool with_text, const char *mappings);

/* The name of the function that has this line. Empty unless the line has an assertion, as it may not after an edit. */
const char *python_function_asserting_at(const char *path, int64_t line);

/* Of a line in a compiler's log. NVRTC indents the source that it quotes under each error. */
bool is_quoted_source(const char *line);
