/* Quicker ways than the thunk, for the functions that busy programs call most: those that take only integers and
 * pointers, and need nothing done before them. A function's first call always goes through the thunk. */
#pragma once

#include "intercept/bindings.h"

/* Where the binding's stub should jump; the thunk if no fast path fits. */
const void *fast_path_for(const struct binding *binding, const struct signature *signature);
