/* Whose code a frame is in, and from that which frames of a stack are worth a reader's time. */
#pragma once

#include "model/model.h"

enum code_owner {
    CODE_OF_USER,
    CODE_OF_PACKAGE, /* installed, but it may say what was computed, as a model's forward does */
    CODE_GENERATED,  /* by a compiler, as the program ran */
    CODE_PLUMBING    /* it only passes a call on: a framework's runtime, the standard library, CUDA's headers */
};

enum {
    MOST_OWN_FRAMES = 5
};

/* The path from the package's own folder on; NULL if it is not installed. */
const char *within_packages(const char *path);

/* Of a file of Python or of C++. */
enum code_owner owner_of_source(const char *file);

/* Of a program or a shared library. */
enum code_owner owner_of_object(const char *path);

/* A native frame with no line has its object for a file, and line 0. */
struct program_frames {
    struct source_place_list own;   /* the innermost of the user's, then its callers */
    struct source_place in_package; /* the innermost line of an installed package that the first of those reached */
};

/* In Python if the stack has any. `kernel` is what the stack launched, or empty: nvcc's stub for it has its name. */
struct program_frames program_frames(const struct stack_trace *stack, const char *kernel);
struct program_frames program_frames_at(const struct native_frame *frame, const char *kernel);

/* What wrote or launches a kernel. The name is empty for the user's own CUDA C. */
struct kernel_source {
    const char *name;        /* "Triton", "cuBLAS" */
    const char *line_option; /* that gives the kernel a line table; empty if that is not the user's to choose */
    bool is_prebuilt;        /* it came with a library, so it is less often at fault than what it was given */
};

struct kernel_source kernel_source_of(const struct launched_kernel *launch);
