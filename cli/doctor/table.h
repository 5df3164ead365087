/* The report, for people. */
#pragma once

#include "doctor/checkup.h"

/* `python` is empty if there is none. */
void print_table(const struct checkups *checkups, const char *python);
