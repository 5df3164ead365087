#pragma once

#include "model/bridge.h"

/* Appends the causes that the snapshot shows, the best first; at least one. Needs the arena, and does no I/O. */
void diagnose(const struct snapshot *snapshot, struct diagnosis_list *found);

/* For callers that still have a JSON tree. */
cJSON *diagnose_json(const cJSON *facts);

static inline cJSON *best_cause(const cJSON *failure)
{
    return cJSON_GetArrayItem(json_get(failure, "causes"), 0);
}
