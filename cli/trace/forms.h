/* The forms in which a trace can be printed. Each takes the same memory for a trace of any length. */
#pragma once

#include "model/model.h"

struct event {
    const struct any_record *record;
    size_t process; /* counted from 0 */
    int64_t thread; /* or UNKNOWN */
    int64_t time;   /* in microseconds since 1970 */
    int64_t duration;
};

/* Both are called with the arena open. After `finish`, a form is as it was at the start. */
struct trace_form {
    void (*take)(const struct event *event);
    void (*finish)(void);
};

extern const struct trace_form nested_form;
extern const struct trace_form summary_form;
extern const struct trace_form perfetto_form;
