/* A driver whose calls take no time, so that its callers spend theirs in writing cudiag's record. */
#pragma once

#include <stdint.h>

int cuInit(unsigned flags);
int cuCtxGetCurrent(void **context);
int cuCtxGetDevice(int *device);
int cuModuleGetFunction(const void **function, void *module, const char *name);
int cuLaunchKernel(const void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters,
                   void **extra);
int cuMemPrefetchAsync(uint64_t address, uint64_t bytes, int device, uint64_t stream);
int cuStreamWaitEvent(uint64_t stream, uint64_t event, unsigned flags);
int cuStreamIsCapturing(uint64_t stream, uint64_t status);
