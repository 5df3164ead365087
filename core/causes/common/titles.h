/* How a message names the GPUs, files and processes of a snapshot. */
#pragma once

#include "causes/common/queries.h"

/* "GPU 0". */
const char *gpu_label(const struct gpu_info *gpu);

/* "GPU 0 (NVIDIA H100)". */
const char *gpu_title(const struct gpu_info *gpu);

/* A library's path, and its package or version if they are known. */
const char *file_title(const struct library_file *file);

/* Why the loader came to this file, as in "from the LD_LIBRARY_PATH entry /opt/lib". */
const char *file_origin(const struct snapshot *snapshot, const struct library_file *file);

/* How to stop the loader from coming to it; NULL if it is not the environment's doing. */
const char *how_to_remove(const struct snapshot *snapshot, const struct library_file *file);

/* "pid 4242 python, rank 3 of this job". */
const char *process_title(const struct gpu_user *process);

/* The file's name, with the framework whose pool it allocates. */
const char *owner_title(const char *path);

/* "cudaFree, at main+0x12", or the function alone if the place is empty. */
const char *with_place(const char *function, const char *place);
