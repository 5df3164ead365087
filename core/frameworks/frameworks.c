#include "frameworks/frameworks.h"

#include "base/text.h"

static const struct {
    char name[12];
    char allocators[40];
} frameworks[FRAMEWORK_COUNT] = {
    [PYTORCH] = {"PyTorch", "*/libc10_cuda.so,*/libtorch_cuda*.so"},
    [JAX] = {"JAX", "*/xla_cuda_plugin.so,*/jaxlib/*"},
    [TENSORFLOW] = {"TensorFlow", "*/libtensorflow*,*/tensorflow/*"},
    [CUPY] = {"CuPy", "*/cupy/*,*/cupy_backends/*"},
    [VLLM] = {"vLLM", ""},
};

const char *framework_name(enum framework framework)
{
    return framework == NO_FRAMEWORK ? NULL : frameworks[framework].name;
}

enum framework framework_with_pool(const char *owner)
{
    for (enum framework framework = 0; *owner && framework < FRAMEWORK_COUNT; framework++) {
        if (text_matches(owner, frameworks[framework].allocators))
            return framework;
    }
    return NO_FRAMEWORK;
}
