/* Environment variables. */
#pragma once

#include "base/base.h"

/* NULL for a variable that is not set, and for any in a setuid program. The first takes an empty one as not set. */
const char *variable(const char *name);
const char *variable_or_empty(const char *name);

/* Entries of the form NAME=value, each with a terminator, as in /proc/PID/environ. */
struct environment {
    const char *bytes;
    size_t size;
};

/* As variable_or_empty, which is also what a NULL `environment` means. */
const char *variable_from(const struct environment *environment, const char *name);

bool wants_colour(int descriptor);
