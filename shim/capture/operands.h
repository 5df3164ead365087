/* A call's operands, each looked up in the ledger. */
#pragma once

#include "checker/request.h"
#include "model/json.h"
#include "track/region.h"

/* Whether the function's calls are worth keeping until their kernels have finished. */
bool operands_are_known(enum function function);

/* For a call that the checker knows. `matmul` may be NULL, for the descriptors as they are now. */
void request_of_call(struct request *request, const struct call *call, const struct matmul *matmul);

/* For a library call that the checker knows, or a copy, fill or free; else NULL. */
cJSON *describe_operands(const struct thread *thread, const struct call *call);

/* The library calls that no synchronisation has seen finish, and those among them with an operand out of place. */
cJSON *describe_operations(int device);
