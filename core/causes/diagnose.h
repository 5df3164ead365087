#pragma once

#include "causes/common/cause.h"

/* Appends the causes that the snapshot shows, the best first; at least one. Needs the arena, and does no I/O. */
void diagnose(const struct snapshot *snapshot, struct diagnosis_list *found);

/* The same with one rule of the stage SUSPICION alone, which may find nothing. */
void try_suspicion(rule *only, const struct snapshot *snapshot, struct diagnosis_list *found);
