/* Loads and symbol lookups that failed, and what the loader's words say. */
#pragma once

#include "host/loader_error.h"
#include "model/model.h"
#include "track/region.h"

/* Whether it failed because a file is missing. */
bool load_found_no_file(const struct load *load);

/* Whether the name or the words mention a CUDA library or one of its symbols. Needs no arena. */
bool load_concerns_cuda(const char *name, const char *words);

void loads_add(struct load *load);

/* Programs try one name after another, or load what was missing and try again. The first notes a dlopen that worked. */
void loads_supersede(const char *name);
bool load_was_made_good(const struct load *load);

/* Of those that failed inside the thread's outermost call of this sequence, the one that says most. Needs the arena. */
bool loads_find_inside(int thread, uint64_t call, struct load *found);

void describe_load(struct load_info *described, const struct load *load);
void describe_failed_loads(struct load_info_list *loads);
