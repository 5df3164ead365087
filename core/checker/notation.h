/* Reads the notation of routines.c into a plan. */
#pragma once

#include "checker/plan.h"
#include "checker/routines.h"

/* The first argument that one of these globs matches, or 0. */
position find_argument(const struct signature *signature, const char *names);

void read_routine(struct plan *plan, const struct signature *signature, const struct routine *routine);
