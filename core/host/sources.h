/* Adds to a snapshot's frames what only the program's files know: their lines, and the text of those. */
#pragma once

#include "model/model.h"

/* `started` is when the process began, by the real-time clock: a file that has changed since is not the code that ran.
 * This reads regular files only, and stops after a few dozen or a fraction of a second. */
void describe_sources(struct snapshot *snapshot, int64_t started, bool with_text);
