/* Loads the very files that a framework would come to, in its order, and none of its own code. */
#pragma once

#include "cuda/api.h"
#include "doctor/frameworks.h"

/* From dlopen; NULL for those that the framework does not ask for. */
struct loaded {
    void *libraries[LIBRARY_COUNT];
};

/* Ends the child at the first that it needs and can't have. */
void load_libraries(const struct python *python, const struct installation *installation, struct loaded *loaded);

/* NULL if it won't load. */
void *load_driver(void);

/* The file that the loader would take for this name if `binary` asked, or NULL. */
const char *search_as(const struct python *python, const char *binary, const char *name);
