/* Decodes recorded calls. */
#pragma once

#include "model/json.h"
#include "track/region.h"

/* Adds the call's members to `object`, and returns it. Only a `fresh` call's strings are still what it was given. */
cJSON *describe_call(cJSON *object, const struct call *call, int thread, bool fresh);

/* From what history_copy gave, in the order that they began. */
cJSON *describe_history(const struct call *calls, int count, int thread);
