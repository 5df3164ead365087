#include "causes/common/mps.h"

void explain_mps_refusal(const struct snapshot *snapshot, struct findings *out, const struct mps_refusal *refusals,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!failed_with(snapshot, refusals[i].status))
            continue;

        struct diagnosis *diagnosis = add_diagnosis(out, CERTAIN, "%s", refusals[i].summary);
        add_fix(diagnosis, "%s", refusals[i].fix);
        add_fix(diagnosis, "MPS's own logs say more: they are in the daemon's CUDA_MPS_LOG_DIRECTORY.");
        return;
    }
}
