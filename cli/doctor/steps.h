/* What the child reports to its parent: lines of JSON on stderr, among the shim's own. */
#pragma once

#include "base/base.h"

#define STARTING_DRIVER "starting the driver"

/* Said first, so that a hang or a crash has a place. */
PRINTF(1) void step_begin(const char *format, ...);

PRINTF(1) void step_passed(const char *format, ...);
PRINTF(1) void step_left_out(const char *format, ...);

/* Has the shim print any failure that it has deferred, and the present facts. */
void step_show_facts(void);

/* Each ends the child. */
PRINTF(1) _Noreturn void step_failed(const char *format, ...);
_Noreturn void steps_finish(void);
