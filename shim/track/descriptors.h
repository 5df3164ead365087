/* What cuBLASLt's opaque descriptors hold, followed from the calls that set them. */
#pragma once

#include "checker/request.h"
#include "track/region.h"

bool descriptors_concern(enum function function);

/* After a call that they concern has succeeded. It takes no lock. */
void descriptors_learn(const struct call *call);

/* False, with `matmul` untouched, for a call that is neither cublasLtMatmul nor its heuristic. */
bool descriptors_read(const struct call *call, struct matmul *matmul);
