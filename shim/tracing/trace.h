/* CUDIAG_TRACE. Each record is written as its call returns. These need the arena. */
#pragma once

#include "track/region.h"

enum trace_progress {
    TRACE_DONE,
    TRACE_WRITE_NOW, /* its line is made, and should not wait */
    TRACE_NOT_BEGUN  /* it needs trace_call */
};

/* This needs no guard; the rest do. */
enum trace_progress trace_quickly(struct thread *thread, const struct call *call);

/* Puts in the log the lines that are waiting. */
void trace_flush(void);

void trace_call(struct thread *thread, const struct call *call);
void trace_mark(const struct thread *thread, const char *text);
