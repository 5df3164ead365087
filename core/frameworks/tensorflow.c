#include "frameworks/frameworks.h"

#include "base/text.h"

static const char *advise(const struct snapshot *snapshot, enum advice advice)
{
    switch (advice) {
    case ADVICE_RESERVE_LESS:
        return text_equal(string_named(&snapshot->variables, "TF_FORCE_GPU_ALLOW_GROWTH"), "true")
                   ? NULL
                   : "Set TF_FORCE_GPU_ALLOW_GROWTH=true, so that it takes memory as it needs it.";
    case ADVICE_CONVERT:
        return "tf.cast";
    default:
        return NULL;
    }
}

const struct framework tensorflow_framework = {
    .name = "TensorFlow",
    .objects = "*/libtensorflow_framework.so*",
    .packages = "tensorflow-*",
    .python_files = "*/tensorflow/*",
    .pool_objects = "*/libtensorflow*,*/tensorflow/*",
    .advise = advise,
};
