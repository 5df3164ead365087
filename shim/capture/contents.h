/* What a solver's operands hold. Under CUDIAG_CHECK only: these wait for the call's stream, and copy from the device.
 * During a capture they find nothing. */
#pragma once

#include "checker/check.h"
#include "model/json.h"
#include "track/outcomes.h"

/* The first NaN or infinity among the numbers that the solver will read, or NULL. */
cJSON *describe_bad_number(const struct call *call, const struct operand *input);

bool fetch_outcome(const struct call *call, const struct outcome *outcome, struct bad_info *bad);
