/* Keeps the region out of mlockall(MCL_CURRENT), which would fill in all of its pages, or fail because of its size. */
#pragma once

#include "intercept/thunk.h"

long on_mlockall(struct frame *frame);
