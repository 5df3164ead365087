/* Kernels: their names, the binaries that they came from, and the graphs that they are in. Call these under the
 * region's lock, unless they say otherwise. */
#pragma once

#include "track/region.h"

/* After a call that loads, registers, names or aliases has succeeded. */
void kernels_learn(struct thread *thread, struct call *call);

/* Without the lock, since it asks the driver what is in the graph. */
void kernels_learn_graph(uint64_t executable, uint64_t graph);
