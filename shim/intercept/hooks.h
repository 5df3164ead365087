/* Calls into the C library that we look at on their way. */
#pragma once

#include "intercept/thunk.h"

enum {
    NO_HOOK,
#define HOOK(name, look) HOOK_##name,
#include "intercept/hooks.def"
#undef HOOK
    HOOK_COUNT
};

int hook_find(const char *symbol, const char *object);

/* Where a lazy slot would have led. A hook jumps away, so it could never take the slot back from the loader. */
void *hook_resolve(int hook, void *lazy_target, bool deep);

/* THUNK_JUMP or THUNK_RETURN. */
long hook_enter(int hook, struct frame *frame);
