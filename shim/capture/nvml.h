/* NVML works after a fault, during a capture and with no context, and it alone knows other processes' shares. */
#pragma once

#include "capture/devices.h"

/* Completes the GPUs that are listed, by their UUIDs, and adds the machine's others. NVML hangs on a sick GPU,
 * so it is asked in an errand. */
void nvml_sample(struct devices *devices);

/* The errand's side. */
_Noreturn void nvml_serve(void);
