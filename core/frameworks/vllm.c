#include "frameworks/frameworks.h"

static const char *advise(const struct snapshot *snapshot, enum advice advice)
{
    (void)snapshot;
    return advice == ADVICE_RESERVE_LESS ? "Lower --gpu-memory-utilization (gpu_memory_utilization in Python)." : NULL;
}

const struct framework vllm_framework = {
    .name = "vLLM",
    .objects = "*/vllm/*",
    .packages = "vllm-*",
    .rests_on = "PyTorch",
    .advise = advise,
};
