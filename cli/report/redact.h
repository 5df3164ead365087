/* Hides who and where in a report, with one pseudonym for each thing hidden. docs/report.md lists them. */
#pragma once

#include "model/model.h"

#include <sys/types.h>

/* `owner` has the log: with the present user, the only people whose names are known without a path. Needs the arena,
 * and returns false if memory ran out. */
bool redact(struct job_report *report, uid_t owner);
