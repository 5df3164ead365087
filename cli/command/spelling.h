/* The name that a mistyped word was meant to be. */
#pragma once

#include "base/base.h"

struct suggestion {
    const char *typed;
    const char *name; /* NULL while none is near enough */
    size_t edits;
};

void consider_name(struct suggestion *suggestion, const char *name);
