/* What the files of this folder are given about a process, whether it is this one, another, or one that has died. */
#pragma once

#include "cuda/api.h"
#include "model/list.h"

/* The program, or one of its shared libraries. */
struct loaded_object {
    const char *path;
    const char *name; /* its soname, or else its file's name */
    uint64_t base;
    uint64_t start;
    uint64_t end;
    const char *reported_version; /* from the library itself; empty if it was not asked */
    int toolkit;                  /* the CUDA release that it was built with, as in 10020; or 0 */
};

DECLARE_LIST(loaded_object, struct loaded_object);

struct process_image {
    struct loaded_object_list objects; /* those that are loaded, in the loader's order, the program first */
    const char *library_path;          /* LD_LIBRARY_PATH at its start, which is when the loader reads it */
    const char *program_rpath;         /* NULL if it has none, or a RUNPATH overrides it, or it is not known */
};

/* Each gives NULL if there is none. */
const struct loaded_object *loaded_object_at(const struct process_image *process, uint64_t address);
const struct loaded_object *loaded_object_matching(const struct process_image *process, const char *name_globs);
const struct loaded_object *process_library(const struct process_image *process, enum library library);

/* Empty if nothing is known to be loaded. */
const char *program_path(const struct process_image *process);
