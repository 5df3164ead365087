#pragma once

#include "base/base.h"

/* Zeroed memory that is never freed, or NULL. Tables grow from this as they fill: a static one would count against the
 * limits of every program under the preload, and most of those never use CUDA. It is async-signal-safe. */
void *permanent_allocate(size_t size);
