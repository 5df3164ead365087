/* The driver, and the variables, limits and files that the process runs under. */
#pragma once

#include "capture/devices.h"

cJSON *describe_driver(const struct devices *devices);
cJSON *describe_variables(void);
/* Once the driver has started. From then on, its variables are described as it read them. */
void remember_driver_variables(void);
cJSON *describe_limits(void);

/* How much of those limits is in use now. */
cJSON *describe_resources(void);

/* What is wrong with the files that CUDA needs: its devices, its cache of compiled code, and /dev/shm. */
cJSON *describe_files(void);
