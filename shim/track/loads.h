/* Loads and symbol lookups that failed, and what the loader says of them. */
#pragma once

#include "host/loader_error.h"
#include "track/region.h"

/* Whether the name or the message mention a CUDA library or one of its symbols. Needs no arena. */
bool load_concerns_cuda(const char *name, const char *message);

void loads_add(struct load *load);

/* Programs try one name after another, or load what was missing and try again. The first notes a dlopen that worked. */
void loads_supersede(const char *name);
bool load_was_made_good(const struct load *load);
