/* The frameworks that advice is worded for. */
#pragma once

#include "base/base.h"

enum framework {
    PYTORCH,
    JAX,
    TENSORFLOW,
    CUPY,
    VLLM,
    FRAMEWORK_COUNT,
    NO_FRAMEWORK = FRAMEWORK_COUNT
};

/* As a log and a message spell it; NULL for NO_FRAMEWORK. */
const char *framework_name(enum framework framework);

/* The one whose pool this file allocates. A pool hides the bounds of the arrays in it. */
enum framework framework_with_pool(const char *owner);
