/* How each framework comes by CUDA's libraries. */
#pragma once

#include "doctor/python.h"

/* What a release loads from NVIDIA's wheels by their paths, before the loader searches for anything. */
struct preloading {
    const char *since;     /* the first release that does so */
    const char *libraries; /* their ids, in order */
    bool is_pathfinder;    /* which also looks in conda and in the toolkit */
};

/* One framework. Paths are globs, from the folder that holds the package. */
struct framework_layout {
    const char *name;
    const char *package;
    const char *distributions;
    const char *binaries; /* with spaces between; the first is only in a build for CUDA, and does the loading */
    const char *version_module;
    struct preloading preloadings[2]; /* the latest first */
    bool names_its_needs;             /* as NEEDED; the others use dlopen */
    bool is_one_build;                /* for CPUs and GPUs, so that having it shows no wish for CUDA */
};

struct installation {
    const struct framework_layout *framework; /* NULL stands for a program that just loads the libraries */
    const char *name;
    const char *version; /* or empty */
    const char *root;    /* the folder that holds the package */
    const char *binary;
};

enum {
    MOST_INSTALLATIONS = 4
};

/* Returns how many this Python has that are built for CUDA. If it has none, there is one with no framework. */
int find_installations(const struct python *python, struct installation *installations);

/* NULL if this release preloads nothing. One whose version is not known is taken for a recent one. */
const struct preloading *preloading_of(const struct installation *installation);

/* The CUDA libraries that its binaries name, with colons between. */
const char *needs_of(const struct installation *installation);

/* The major version of CUDA that it was built for, or 0. */
int cuda_major_of(const struct installation *installation);
