/* What the causes of a faulted kernel share. A fault poisons the context, so the call that reports it is rarely the
 * one that caused it. */
#pragma once

#include "causes/common/cause.h"

/* Under MPS, adds the advice that must come before any other. */
void advise_on_other_clients(struct diagnosis *diagnosis, const struct snapshot *snapshot);

/* `inner` is the call that returned the fault, and `event` is what the kernel did, as in "failed an assertion". */
const char *fault_headline(const struct snapshot *snapshot, const struct call_record *inner, const char *event);

/* Adds the kernel that faulted if that is known, and otherwise all that may have. */
void list_suspect_kernels(struct diagnosis *diagnosis, const struct snapshot *snapshot,
                          const struct call_record *inner);
