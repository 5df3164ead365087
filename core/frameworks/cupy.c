#include "frameworks/frameworks.h"

static const char *advise(const struct snapshot *snapshot, enum advice advice)
{
    (void)snapshot;
    switch (advice) {
    case ADVICE_USE_LESS_MEMORY:
        return "Use smaller arrays, or give back CuPy's cache: cupy.get_default_memory_pool().free_all_blocks().";
    case ADVICE_DYNAMIC_SHARED_MEMORY:
        return "kernel.max_dynamic_shared_size_bytes in CuPy";
    default:
        return NULL;
    }
}

const struct framework cupy_framework = {
    .name = "CuPy",
    .objects = "*/cupy/*,*/cupy_backends/*",
    .packages = "cupy-*,cupy_cuda*-*",
    .python_files = "*/cupy/*,*/cupyx/*,*/cupy_backends/*",
    .pool_objects = "*/cupy/*,*/cupy_backends/*",
    .traits = TRAIT_STORES_BY_ROWS | TRAIT_LENDS_ADDRESSES,
    .advise = advise,
};
