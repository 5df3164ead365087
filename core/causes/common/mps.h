/* The server of NVIDIA's Multi-Process Service (MPS) would not serve this process. Each status says why. */
#pragma once

#include "causes/common/cause.h"

struct mps_refusal {
    int status;
    char summary[88];
    char fix[120];
};

/* Adds a diagnosis from the first row whose status a call had, if one did. */
void explain_mps_refusal(const struct snapshot *snapshot, struct findings *out, const struct mps_refusal *refusals,
                         size_t count);
