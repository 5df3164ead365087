/* NCCL has few statuses, so these rest on its last warning too. */
#include "causes/rules.h"

#include "base/text.h"

#include <string.h>

/* Two ranks on one node already need more than this. */
#define LITTLE_SHARED_MEMORY (8 * MIB)

static bool nccl_failed_with(const struct facts *facts, int status)
{
    return text_equal(facts->call.library, "nccl") && facts->call.status == status;
}

/* From: Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 4000 */
void nccl_duplicate_gpu(const struct facts *facts, struct causes *causes)
{
    const char *ranks = text_between(facts->words, "Duplicate GPU detected : ", " both");

    if (!nccl_failed_with(facts, ncclInvalidUsage) || (!ranks && !strstr(facts->words, "Ranks are using the same GPU")))
        return;

    struct cause *cause = add_cause(causes, "nccl-duplicate-gpu", CERTAIN,
                                    "%s are on the same GPU, and NCCL needs one for each", ranks ? ranks : "two ranks");
    if (variable_in(facts, "CUDA_VISIBLE_DEVICES"))
        add_evidence(cause, "visible", "CUDA_VISIBLE_DEVICES=%s", variable_in(facts, "CUDA_VISIBLE_DEVICES"));
    add_fix(cause, "Call %s before the first collective, and start no more ranks on a node than it has GPUs.",
            uses(facts, PYTORCH) ? "torch.cuda.set_device(local_rank)" : "cudaSetDevice with the local rank");
}

static bool names_a_peer(const struct facts *facts)
{
    return text_matches(facts->words, "*Connection closed by remote peer*,*Connection reset by peer*");
}

/* NCCL removes what it had made before it returns, and a later warning may replace the one that says why. */
void nccl_shm(const struct facts *facts, struct causes *causes)
{
    bool says_so = text_matches(facts->words, "*while creating shared memory*,*failed to extend /dev/shm*") &&
                   (!strstr(facts->words, "error: ") || strstr(facts->words, "(28)"));
    bool could_be_replaced =
        !*facts->words ||
        text_matches(facts->words, "*Proxy Service*,*Service thread*,*polling for opId*,*shared memory*");
    bool is_small = could_be_replaced && facts->files.shm_free != JSON_UNKNOWN &&
                    facts->files.shm_free < LITTLE_SHARED_MEMORY &&
                    !text_equal(variable_in(facts, "NCCL_SHM_DISABLE"), "1");

    if (!nccl_failed_with(facts, ncclSystemError) || names_a_peer(facts) || (!says_so && !is_small))
        return;

    enum confidence confidence = says_so && strstr(facts->words, "(28)") ? CERTAIN : LIKELY;
    struct cause *cause =
        add_cause(causes, "nccl-shm", confidence, "/dev/shm %shas too little room for NCCL", hedge(confidence));
    if (facts->files.shm_total != JSON_UNKNOWN)
        add_evidence(cause, "shm", "%s free of %s", text_bytes(facts->files.shm_free),
                     text_bytes(facts->files.shm_total));
    add_fix(cause,
            "Enlarge it: --shm-size=8g or --ipc=host for Docker, an emptyDir with medium Memory for Kubernetes.");
    add_fix(cause, "Or remove what dead jobs have left there. NCCL_SHM_DISABLE=1 does without it, more slowly.");
}

void peer_failed(const struct facts *facts, struct causes *causes)
{
    bool lost_peer =
        names_a_peer(facts) && (nccl_failed_with(facts, ncclRemoteError) || nccl_failed_with(facts, ncclSystemError));

    if (!lost_peer && !nccl_failed_with(facts, ncclRemoteError))
        return;

    struct cause *cause = add_cause(causes, "peer-failed", LIKELY,
                                    "another rank has probably failed; this one only lost its connection to it");
    add_fix(cause, "Look at the other ranks' output and logs for the first failure.");
    add_fix(cause, "If none failed before this, suspect the network: NCCL_DEBUG=INFO shows the interfaces in use.");
}
