#include "frameworks/frameworks.h"

/* It is recognised only in a program's output. */
const struct framework llama_cpp_framework = {
    .name = "llama.cpp",
    .phrases = "ggml|llama.cpp",
};
