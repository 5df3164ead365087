/* The members of a report that are about the job as a whole. docs/report.md describes them. */
#pragma once

#include "report/jobs.h"

/* `is_whole` is false when the user named one log, which says nothing of the other ranks'. Needs the arena. */
void describe_job(struct job_report *report, const struct choice *choice, bool is_whole);
