#pragma once

#include "model/json.h"

/* The `causes` for these `facts`, best first; at least one. Needs the arena, and does no I/O. */
cJSON *diagnose(const cJSON *facts);

static inline cJSON *best_cause(const cJSON *failure)
{
    return cJSON_GetArrayItem(json_get(failure, "causes"), 0);
}
