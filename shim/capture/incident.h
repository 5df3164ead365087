/* A failure, with those facts that would be gone if it were told later. Taking one is cheap: most are never told. */
#pragma once

#include "capture/devices.h"
#include "capture/stacks.h"
#include "policy/classify.h"

enum {
    HISTORY_LENGTH = 32
};

enum incident_kind {
    INCIDENT_CALL,       /* `call` failed */
    INCIDENT_LOAD,       /* `load` failed */
    INCIDENT_FORESEEN,   /* `call` is in flight, and likely to go badly */
    INCIDENT_ASKED,      /* the program asked for a report */
    INCIDENT_CHECK,      /* `call` is in flight, and CUDIAG_CHECK has doubts about it */
    INCIDENT_OUTCOME,    /* `call` was a solver's, and its `info` is not 0 */
    INCIDENT_DRIVER_LOG, /* the driver logged an error outside any call that we see */
};

struct incident {
    enum incident_kind kind;
    enum disposition disposition;
    bool is_error;
    bool is_lasting;
    bool is_fault;
    int64_t time;
    uint64_t epoch;
    int thread;
    int device;
    bool has_context; /* on that device */
    bool has_call;
    bool has_load;
    bool has_stacks;
    int inside_count;
    int history_count;
    int64_t device_bytes;
    uint32_t account_count;
    char mark[LONGEST_NAME];
    struct call call;
    struct call inside[MOST_INSIDE];
    struct call history[HISTORY_LENGTH];
    struct load load;
    struct account accounts[MOST_ACCOUNTS];
    struct stacks stacks;
    struct devices devices;
    int pointer_mode;
    struct matmul matmul;
    char particulars[32 * KIB]; /* more facts, as a JSON object */
};

/* NULL if there is no memory. `call` and `load` are given as the kind needs them. */
struct incident *incident_take(enum incident_kind kind, enum disposition disposition, struct thread *thread,
                               const struct call *call, const struct load *load);

/* Only what `thread` has recorded of its failed call. This takes a microsecond, and `thread` may be another. */
struct incident *incident_take_briefly(const struct thread *thread, const struct call *call);

/* Its `particulars`, parsed, and a way to add to them. */
cJSON *incident_particulars(const struct incident *incident);
void incident_add(struct incident *incident, const char *name, cJSON *fact);

void incident_discard(struct incident *incident);

void incident_after_fork(void);
