/* The part of the region that shows a hang: what the process waits for, and how far it has got in NCCL's calls. */
#pragma once

#include "base/base.h"

enum {
    MOST_SERIES = 2048,
    SERIES_CACHE = 4096,
    COLLECTIVE_RING = 4096,
    MOST_RUNNING = 32,
    IDLE_THREADS_SIZE = 8 * KIB,
    NO_PEER = -1
};

/* The event, stream or communicator that a thread keeps finding not ready. */
struct poll {
    uint64_t object;
    uint64_t first_call; /* the sequences of the first and the latest call that did */
    uint64_t latest_call;
    int64_t time; /* of the latest */
};

/* What the GPU's channels showed it to be running, as region/running.h finds that. */
struct running_sample {
    uint64_t orders[MOST_RUNNING];
    uint64_t kernel; /* of the first */
    uint64_t stream;
    uint32_t count; /* 0 if it is not known */
    bool is_in_sequence;
    bool is_none_running;
};

/* The watchdog's finding: the process's longest wait, or the one that it has reported. */
struct wait {
    uint64_t stamp;
    int64_t duration; /* without the time for which the process was stopped; 0 if there is no wait */
    uint64_t call;    /* the sequence of the one that the thread waits in, unless it polls */
    int thread;
    uint32_t reports;     /* how many waits have passed the limit */
    uint32_t resumptions; /* and how many of those the program has gone on from */
    bool is_overdue;
    bool is_polling;
    struct running_sample running; /* when it became overdue */
};

struct collective {
    uint64_t order;  /* among all of the process's; the stamp */
    uint64_t series; /* its key */
    uint64_t count;
    uint32_t stack;
    uint32_t first_thread_stack; /* a backward pass has no frames of its own, and the thread that began it has */
    int32_t root;
    uint16_t function;
    uint8_t type;
};

enum series_kind {
    SERIES_COLLECTIVES,
    SERIES_SENDS,
    SERIES_RECEIVES
};

/* Calls that other ranks must match one for one: a communicator's collectives, or its sends to or receives from one
 * peer. */
struct series {
    uint64_t stamp;
    uint64_t key;          /* no other series of the process ever has it */
    uint64_t communicator; /* the same on all of its ranks */
    uint64_t handle;
    uint64_t handle_at; /* where NCCL puts that */
    int64_t entered;
    uint64_t batch; /* the order of the latest, or of the first in its group */
    uint64_t epoch; /* of the latest */
    int32_t size;   /* 0 until it is known */
    int32_t rank;
    int32_t peer;
    uint32_t splits;
    uint8_t kind;
    bool is_closed;
    bool is_captured;         /* some went into a graph, whose replays are not counted */
    struct collective latest; /* or the call that made the communicator */
};

/* Where another thread or process finds Python's threads. */
struct python_root {
    uint64_t interpreter; /* 0 if there is none that can be read */
    uint64_t code_type;
    uint64_t threads_offset;
    uint8_t minor;
    bool free_threaded;
};

/* What `cudiag run` has found, for as long as that stands. */
struct standing_verdict {
    int32_t awaited_rank;
    bool has_awaited_rank;
    bool is_blamed; /* the hang began with this process */
};

struct progress {
    struct wait wait;
    struct standing_verdict verdict;
    bool has_watchdog;
    bool lacks_series; /* the table was full */
    _Atomic uint32_t aborts;
    int64_t started; /* by the real-time clock */
    int64_t launcher_rank;
    int64_t launcher_ranks; /* 0 if no launcher says */
    struct python_root python;
    uint32_t series_used;
    uint64_t collective_count;
};

struct collective_tables {
    struct series series[MOST_SERIES];
    struct collective ring[COLLECTIVE_RING];
    uint16_t cache[SERIES_CACHE]; /* from a hash of the handle, kind and peer to where that series last was */

    /* While a rank is idle: a progress_info as text, with Python's threads, which can't be read once it has died. */
    char idle_threads[IDLE_THREADS_SIZE];
};
