/* Keeps the ledgers from what calls do, by their roles. */
#pragma once

#include "track/region.h"

void learn_before(struct thread *thread, struct call *call);
void learn_success(struct thread *thread, struct call *call);
void learn_failure(struct thread *thread, struct call *call);

/* In place of `learn_success`, if that can be done with no lock and no call to the driver. Says whether it could. */
bool learn_quickly(struct thread *thread, struct call *call);

bool learns_before(enum role role);

/* Whether a role concerns the ledgers at all. */
static inline bool role_teaches(enum role role)
{
    return role >= ROLE_STARTS_DRIVER;
}
