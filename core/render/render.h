/* A `failure` record as text. Everything here is a pure function of the record, and needs the arena. */
#pragma once

#include "model/model.h"

struct style {
    bool colour;
    const char *who; /* as in "rank 3 on node03", or "" */
    const char *log; /* the last line's text */
};

enum {
    MOST_LINES = 25
};

/* The first of its causes; one with an empty id if it has none. */
const struct diagnosis *best_diagnosis(const struct failure_record *failure);

const char *render_failure(const struct failure_record *failure, const struct style *style);

/* "error[memory-own]: GPU 0 is full" */
const char *render_headline(const struct failure_record *failure, bool colour);

/* The origin without its callers, as whole lines; empty if the diagnosis has none. */
const char *render_origin(const struct failure_record *failure);

/* One line that starts with `label`, in the diagnostic's columns. */
const char *render_line(const char *label, const char *text);

/* A call on one line, with a long list of arguments cut short. */
const char *render_call(const struct call_record *call);

/* "lda=512" */
const char *render_argument(const struct call_argument *argument);
