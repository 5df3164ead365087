/* How each framework comes by CUDA's libraries. */
#pragma once

#include "doctor/python.h"
#include "frameworks/frameworks.h"

struct installation {
    const struct framework_layout *framework; /* NULL stands for a program that just loads the libraries */
    const char *name;
    const char *version; /* or empty */
    const char *root;    /* the folder that holds the package */
    const char *binary;
};

enum {
    MOST_INSTALLATIONS = FRAMEWORK_COUNT
};

/* Returns how many this Python has that are built for CUDA. If it has none, there is one with no framework. */
int find_installations(const struct python *python, struct installation *installations);

/* NULL if this release preloads nothing. One whose version is not known is taken for a recent one. */
const struct preloading *preloading_of(const struct installation *installation);

/* The CUDA libraries that its binaries name, with colons between. */
const char *needs_of(const struct installation *installation);

/* The major version of CUDA that it was built for, or 0. */
int cuda_major_of(const struct installation *installation);
