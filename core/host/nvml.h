/* NVML works after a fault, during a capture and with no context, and it alone knows other processes' shares. */
#pragma once

#include "host/gpus.h"
#include "host/helper_process.h"

/* Completes the GPUs that are listed, by their UUIDs, and adds the machine's others. NVML hangs on a sick GPU, so it is
 * asked in a helper process, unless `helper` is NULL. A helper that hangs in the kernel outlives SIGKILL, so there must
 * be no second one: the caller keeps `*has_hung` from one call to the next. */
void nvml_sample(struct devices *devices, const struct helper_program *helper, _Atomic bool *has_hung);

/* The helper's side. */
_Noreturn void nvml_serve(void);
