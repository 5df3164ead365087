/* Picks a statement out of a file of Python or C++. */
#pragma once

#include "base/base.h"

/* The statement that a line belongs to, as one short line in the arena, without comments. Empty if there is no such
 * line. Lines count from 1. */
const char *statement_at(const char *text, int64_t line, bool is_python);
