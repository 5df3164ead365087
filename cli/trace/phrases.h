/* Parts of a record as text, which may hold any bytes. These need the arena. */
#pragma once

#include "model/model.h"

/* The status, by its name if it has one, or the result; empty if the function returns nothing. */
const char *how_it_ended(const struct call_record *call);

/* "python, pid 4242 on node03, rank 3". */
const char *process_as_text(const struct process_record *process);

/* As in "12 us" or "1.50 s". */
const char *duration_as_text(int64_t microseconds);
