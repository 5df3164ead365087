/* What a binary for the GPU was built for: a fat binary, a cubin or PTX. Nothing in it is trusted. */
#pragma once

#include "model/json.h"

/* NULL if what is at `address` is none of these, as when it has been freed. */
cJSON *describe_image(uint64_t address);
