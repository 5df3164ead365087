/* What the machine shows of the driver, without a call into it. */
#pragma once

#include "host/gpus.h"

/* Whether this machine, or this container, has a GPU's device files. */
bool gpu_is_in_reach(void);

/* Leaves `cuda` and `status` unknown: only the loaded driver can give those. */
void describe_driver(struct driver_info *driver, const struct devices *devices, bool has_started);
