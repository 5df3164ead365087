#pragma once

#include "causes/common/cause.h"
#include "model/bridge.h"

/* Appends the causes that the snapshot shows, the best first; at least one. Needs the arena, and does no I/O. */
void diagnose(const struct snapshot *snapshot, struct diagnosis_list *found);

/* The same with one rule of the stage SUSPICION alone, which may find nothing. */
void try_suspicion(rule *only, const struct snapshot *snapshot, struct diagnosis_list *found);

/* For callers that still have a JSON tree. */
static inline cJSON *diagnoses_as_json(const struct diagnosis_list *found)
{
    cJSON *causes = cJSON_CreateArray();

    EACH (diagnosis, *found)
        json_append(causes, cJSON_Parse(diagnosis_to_text(diagnosis)));
    return causes;
}

static inline cJSON *diagnose_json(const cJSON *facts)
{
    struct diagnosis_list found = {0};

    diagnose(snapshot_of_json(facts), &found);
    return diagnoses_as_json(&found);
}

static inline cJSON *best_cause(const cJSON *failure)
{
    return cJSON_GetArrayItem(json_get(failure, "causes"), 0);
}
