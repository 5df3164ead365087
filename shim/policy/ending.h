/* When a deferred failure is printed after all: at a failing end, or on request. Call these inside the guard. */
#pragma once

#include "capture/snapshot.h"

void report_end(struct ending ending);

/* What must be done even where there is no stack for that, or a signal has interrupted our own work. It waits for other
 * threads' reports, and needs no arena. */
void report_end_briefly(struct ending ending);

/* `cudiag_report`: prints the deferred failure, or else logs the present facts. */
bool report_on_request(struct thread *thread);

/* `explain` of cudiag.h: the text for a program that shows it beside its own error. */
const char *report_to_host(bool whole);

void ending_after_fork(void);
