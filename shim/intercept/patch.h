/* Points an object's relocations at our stubs. */
#pragma once

#include "track/objects.h"

/* `deep` says that the object was opened with RTLD_DEEPBIND. Slots that are patched already are left alone. */
void patch_object(struct object *object, bool deep);

/* What to hand out in place of `target`, the address of a function from the tables. */
void *patch_address(enum function function, bool per_thread, void *target);
