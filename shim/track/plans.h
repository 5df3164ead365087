/* The checker's plan of each function, which is worked out once, since a call may be checked every time it is made. */
#pragma once

#include "checker/plan.h"

/* NULL for a function that the checker does not know. */
const struct plan *plan_of(enum function function);
