/* The arithmetic of extents, which stops at INT64_MAX. */
#pragma once

#include "checker/check.h"

int64_t span_bytes(int64_t elements, int element_bytes);

/* Any order but by rows is taken as by columns. */
int64_t layout_bytes(const struct layout *layout);

enum side side_of_scalars(int pointer_mode);
