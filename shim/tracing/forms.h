/* A call's line of the trace, written many times faster than by way of a record. For each function there is a form: its
 * line as describe_call would write it, with blanks for the values. Call these under the log's lock. */
#pragma once

#include "track/region.h"

enum {
    LONGEST_FILLED_FORM = 16 * KIB
};

/* The commonest getters' callers would be a third of a trace's bytes. */
static inline bool is_traced_with_caller(const struct call *call)
{
    return call->meaning.role != ROLE_RECALLS;
}

/* Comes first in each process: a fork may have caught another thread in the middle of a form. */
void forms_start(void);

/* Makes the function's form, if it has none and can have one. Needs the arena. */
void form_prepare(enum function function);

/* Returns the end of the line, after its line break; NULL if the call has no form, or something that won't fit. */
char *form_fill(char *line, const struct call *call, int thread, int64_t now);
