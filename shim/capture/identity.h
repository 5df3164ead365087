/* Which job, and which rank of it, a process is. */
#pragma once

#include "model/json.h"

/* Each is NULL where it does not apply. */
struct identity {
    const char *job;
    const char *step;
    const char *array_task;
    const char *restart;
    const char *rank;
    const char *local_rank;
    const char *ranks;
    const char *launch; /* the same for all the ranks that were started together */
};

struct identity identity_from(const char *(*look_up)(const char *name, const void *context), const void *context);
struct identity own_identity(void);

#define LOG_FORMAT 1

/* The first record of a log. */
cJSON *describe_process(void);

/* "rank 3 on node07" for such a record; empty if it has no rank. */
const char *rank_and_host(const cJSON *process);
