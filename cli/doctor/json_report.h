/* The report, for programs. */
#pragma once

#include "doctor/checkup.h"

/* One line, in the arena. `python` is empty if there is none. */
const char *report_as_json(const struct checkups *checkups, const char *python, bool is_well);
