#include "instant_driver.h"

// NOLINTBEGIN(misc-unused-parameters)
int cuInit(unsigned flags)
{
    return 0;
}

int cuCtxGetCurrent(void **context)
{
    *context = context;
    return 0;
}

int cuCtxGetDevice(int *device)
{
    return *device = 0;
}

int cuModuleGetFunction(const void **function, void *module, const char *name)
{
    *function = name;
    return 0;
}

int cuLaunchKernel(const void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters,
                   void **extra)
{
    return 0;
}

int cuMemPrefetchAsync(uint64_t address, uint64_t bytes, int device, uint64_t stream)
{
    return 0;
}

int cuStreamWaitEvent(uint64_t stream, uint64_t event, unsigned flags)
{
    return 0;
}

int cuStreamIsCapturing(uint64_t stream, uint64_t status)
{
    return 0;
}
// NOLINTEND(misc-unused-parameters)
