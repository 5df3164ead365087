/* The GPUs, as NVML and the driver describe them. Neither is asked anything that makes a context or waits for work. */
#pragma once

#include "host/gpus.h"
#include "track/region.h"

/* Once the driver has started. */
void devices_remember(void);

/* NVML takes a process and some milliseconds, so it is left out unless `with_nvml`. */
void devices_sample(struct devices *devices, const struct thread *thread, bool with_nvml);

/* Corrects an earlier sample by what this process has allocated and freed since. */
void devices_bring_forward(struct devices *devices);

/* Asks the driver, if this thread has a context in which that is safe. */
bool device_memory_now(const struct thread *thread, int64_t *free, int64_t *total);

/* The highest of the GPUs that this process can use, or 0. */
int devices_newest_architecture(void);

bool device_reaches_host(int ordinal);

/* As in 90, or 0. */
bool devices_are_under_mps(void);
int device_architecture(int ordinal);
