/* The times and dates that log collectors and launchers put before a line. */
#pragma once

#include "base/base.h"

/* The length of the time, date or both that `text` starts with, or 0. */
size_t timestamp_length(const char *text);
