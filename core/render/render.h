/* A `failure` record as text. Everything here is a pure function of the record, and needs the arena. */
#pragma once

#include "model/json.h"

struct style {
    bool colour;
    const char *who; /* as in "rank 3 on node03", or "" */
    const char *log; /* the last line's text */
};

enum {
    MOST_LINES = 25
};

const char *render_failure(const cJSON *record, const struct style *style);

/* "error[memory-own]: GPU 0 is full" */
const char *render_headline(const cJSON *record, bool colour);

/* One line that starts with `label`, in the diagnostic's columns. */
const char *render_line(const char *label, const char *text);

/* A call on one line, with a long list of arguments cut short. */
const char *render_call(const cJSON *call);

/* "lda=512" */
const char *render_argument(const cJSON *argument);
