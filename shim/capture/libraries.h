/* CUDA's libraries: those that are loaded, those that failed to load, and the copies that were passed over. */
#pragma once

#include "model/json.h"
#include "track/region.h"

/* Adds `libraries`, `copies` and `failed_loads`, and `load` if there is a `culprit`: the load that is the failure, or
 * that failed inside it. */
void describe_libraries(cJSON *facts, const struct load *culprit);
