/* Loads and symbol lookups that failed, and what the loader's words say. */
#pragma once

#include "track/region.h"

struct loader_error {
    const char *object;  /* the file that is missing, or that needs the symbol */
    const char *symbol;  /* NULL unless one is missing */
    const char *version; /* NULL unless the symbol has one, or a version is missing */
    const char *source;  /* the library that should have had it, where the words say */
    bool not_found;
};

/* The parts live in the arena. */
struct loader_error loader_error_parse(const char *words);

/* Whether the name or the words mention a CUDA library or one of its symbols. Needs no arena. */
bool load_concerns_cuda(const char *name, const char *words);

void loads_add(struct load *load);

/* Programs try one name after another, or load what was missing and try again. The first notes a dlopen that worked. */
void loads_supersede(const char *name);
bool load_was_made_good(const struct load *load);

/* Of those that failed inside the thread's outermost call of this sequence, the one that says most. Needs the arena. */
bool loads_find_inside(int thread, uint64_t call, struct load *found);
