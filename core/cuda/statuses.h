/* Families of statuses. Since CUDA 10.1 the runtime has the driver's numbers, so the driver's names serve both. */
#pragma once

#include "cuda/api.h"

/* For a status of any other library, or one of an old runtime that has no counterpart. */
enum {
    NO_CUDA_STATUS = -1
};

/* The error poisons the context: every later call in it fails. */
bool status_is_sticky(int status);

/* The GPU's memory or links gave wrong data. */
bool status_means_bad_hardware(int status);

bool status_is_about_capture(int status);

/* What a launch gives for its grid, block or shared memory. */
bool status_refuses_launch(int status);

/* The driver could not make a binary or its PTX into code for this GPU. */
bool status_is_about_code(int status);

/* The driver is there, and won't work. */
bool status_means_broken_driver(int status);

/* Today's number for a status of the runtime of CUDA 10.0 or earlier. */
int status_from_old_runtime(int status);
