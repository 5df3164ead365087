/* Fills a snapshot from a region, for the live process and for a reader of a dead one alike. It needs the arena. */
#pragma once

#include "region/reader.h"

enum {
    HISTORY_LENGTH = 32
};

/* A raw copy of what a thread's next calls would overwrite. Taking one is cheap, and it outlives the arena. */
struct thread_state {
    int thread;
    int device;
    bool has_context; /* on that device */
    bool has_call;
    bool has_load;
    int pointer_mode; /* of the call's handle */
    struct matmul matmul;
    int inside_count;
    int history_count;
    int64_t device_bytes;
    uint32_t account_count;
    char mark[LONGEST_NAME];
    struct call call;
    struct call inside[MOST_INSIDE];
    struct call history[HISTORY_LENGTH];
    struct load load; /* that is the failure, or that failed inside the call */
    struct account accounts[MOST_ACCOUNTS];
};

/* `call` may be NULL. The history is left empty, since only a copy or the thread itself can read it whole. */
void thread_state_take(struct thread_state *state, const struct region_reader *reader, const struct thread *thread,
                       const struct call *call);

/* The facts about the thread's outermost call that its next calls would change: the handle, the stream, the launch that
 * failed, and the driver's log. The operands take a search of the ledger, and are left out unless `with_operands`. */
void describe_call_details(struct call_details *details, const struct region_reader *reader,
                           const struct thread *thread, const struct call *call, bool with_operands);
void snapshot_add_details(struct snapshot *snapshot, const struct call_details *details);

/* All else that the region knows. `fresh` is as for describe_call. */
void snapshot_add_state(struct snapshot *snapshot, const struct region_reader *reader, const struct thread_state *state,
                        bool fresh);
