/* The kernels that may be to blame for a fault. */
#pragma once

#include "model/json.h"

/* Those that no synchronisation has seen finish, the latest first. */
cJSON *describe_unfinished_kernels(int device);
