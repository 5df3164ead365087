/* The traced calls that are not yet in the log. They wait as raw records, so that the thread that made them need not
 * spell them out, and in the region, so that `cudiag run` can do it for a process that has died. */
#pragma once

#include "base/base.h"

enum {
    TRACE_QUEUE = 512,
    LONGEST_TRACE_WRITE = 160 * KIB
};

enum trace_state {
    TRACE_NOT_STARTED,
    TRACE_RUNNING,
    TRACE_STOPPED /* at its limit, or by a write that failed */
};

/* The calls with numbers from `written` up to `added` wait. The two halves are written by different threads. */
struct trace_counts {
    _Alignas(64) _Atomic uint64_t added;
    uint64_t bytes_added; /* that their lines will take, at a guess */
    _Atomic uint8_t state;

    _Alignas(64) _Atomic uint64_t written;
    _Atomic uint64_t bytes_written; /* by the same guess */
    _Atomic int64_t writes_paid_until;
    _Atomic uint64_t writing_until; /* above `written` during a write */
    _Atomic int64_t log_size;       /* before that write; negative if it is not known */
    int64_t limit;                  /* of the whole trace, in bytes */
    _Atomic int64_t room;           /* that is left under it */
};
