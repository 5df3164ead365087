/* What gpu-too-new and gpu-too-old share. Machine code runs only on the major architecture that it was built for.
 * For a later one the driver must compile the binary's PTX, if it has any. */
#pragma once

#include "causes/common/cause.h"

enum gpu_age {
    GPU_IS_OLDER,
    GPU_IS_NEWER
};

/* The release of cuBLAS or the runtime that a call ran in. */
struct release_in_use {
    const struct gpu_info *gpu;
    const struct library_file *file;
    int number;
    const char *title; /* as in "CUDA 11.8's cuBLAS" */
};

bool may_compile_ptx(const struct snapshot *snapshot);

/* Adds a diagnosis if the binary that would not load has no code for the GPU, and the GPU is of this age beside it. */
void blame_binary(const struct snapshot *snapshot, struct findings *out, enum gpu_age age);

/* For when the binary can't be read. False if the release is not known, or the failure is not one of missing code. */
bool find_release_in_use(const struct snapshot *snapshot, struct release_in_use *release);

/* Adds a diagnosis if NVRTC does not know an architecture, and the GPU is of this age beside it. The option is not in
 * the snapshot, but programs nearly always compile for the GPU that they have. */
void blame_nvrtc_release(const struct snapshot *snapshot, struct findings *out, enum gpu_age age);
