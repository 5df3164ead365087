/* Decodes the ledgers. */
#pragma once

#include "model/json.h"
#include "track/region.h"

/* Those of `accounts` that hold anything. */
cJSON *describe_owners(const struct account *accounts, uint32_t count);

/* The capture that concerns `thread`, or NULL. */
cJSON *describe_capture(int thread);

/* How many handles are live, by the function that made them. */
cJSON *describe_handle_counts(void);

/* Of the places where the program made handles that are still live, the one whose handles hold most; or NULL. */
cJSON *describe_hoard(int device);
