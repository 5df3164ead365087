/* Declares all that causes.def lists. */
#pragma once

#include "causes/common/cause.h"
#include "causes/common/page.h"

#define RULE(name, function, stages) rule function;
#define CAUSE(name, stages)                 \
    rule name;                              \
    extern const struct cause name##_cause; \
    extern const struct cause_page name##_page;
#include "causes/causes.def"
#undef RULE
#undef CAUSE
