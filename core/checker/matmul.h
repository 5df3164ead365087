/* cuBLASLt's matmul, whose arguments lie in descriptors. */
#pragma once

#include "checker/check.h"

bool matmul_objection(const struct request *request, bool strict, struct objection *objection);
bool matmul_is_empty(const struct request *request, struct objection *objection);
int matmul_operands(const struct request *request, struct operand operands[MOST_CHECKED_OPERANDS]);
