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

/* The layout is from the packages of TensorFlow 2.22. */
const struct framework tensorflow_framework = {
    .name = "TensorFlow",
    .objects = "*/libtensorflow_framework.so*",
    .packages = "tensorflow-*",
    .pool_objects = "*/libtensorflow*,*/tensorflow/*",
    .phrases = "tensorflow",
    .version_phrases = {"tensorflow-"},
    .layout = {.package = "tensorflow/python",
               .distributions = "tensorflow-*",
               .binaries = "tensorflow/libtensorflow_framework.so.2",
               .is_one_build = true},
    .advise = advise,
};
