/* libcudart.so.12 */
#include "client.h"
#include "libraries.h"
#include "settings.h"

static _Thread_local int last_error;

static int remember(int status)
{
    if (status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY)
        last_error = status;
    return status;
}

#define RETURN_FROM_DRIVER(prepare, call)                               \
    do {                                                                \
        int status = prepare();                                         \
        return remember(status == CUDA_SUCCESS ? driver.call : status); \
    } while (0)

int cudaGetLastError(void)
{
    int status = last_error;

    if (status != CUDA_ERROR_ILLEGAL_ADDRESS && status != CUDA_ERROR_ASSERT)
        last_error = CUDA_SUCCESS;
    return status;
}

int cudaGetDeviceCount(int *count)
{
    RETURN_FROM_DRIVER(start_driver, cuDeviceGetCount(count));
}

int cudaGetDevice(int *device)
{
    RETURN_FROM_DRIVER(enter_context, cuCtxGetDevice(device));
}

int cudaDeviceSynchronize(void)
{
    RETURN_FROM_DRIVER(enter_context, cuCtxSynchronize());
}

int cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    RETURN_FROM_DRIVER(enter_context, cuMemGetInfo(free_bytes, total_bytes));
}

int cudaMalloc(void **pointer, size_t bytes)
{
    RETURN_FROM_DRIVER(enter_context, cuMemAlloc((uint64_t *)pointer, bytes));
}

int cudaFree(void *pointer)
{
    RETURN_FROM_DRIVER(enter_context, cuMemFree((uintptr_t)pointer));
}

int cudaLibraryGetKernel(void **kernel, void *library, const char *name)
{
    RETURN_FROM_DRIVER(enter_context, cuLibraryGetKernel(kernel, library, name));
}

/* Modules are numbered from 1. */
uintptr_t __cudaRegisterFatBinary(void *image)
{
    static uintptr_t count;

    return ++count;
}

void __cudaRegisterFunction(uintptr_t module, void *host_function)
{
}

int cudaLaunchKernel(void *kernel, struct dim3 grid, struct dim3 block, void **arguments, size_t shared_bytes,
                     void *stream)
{
    RETURN_FROM_DRIVER(enter_context, cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                                     (unsigned)shared_bytes, stream, arguments, NULL));
}

int cudaStreamCreate(void **stream)
{
    RETURN_FROM_DRIVER(enter_context, cuStreamCreate(stream, 0));
}

int cudaStreamQuery(void *stream)
{
    RETURN_FROM_DRIVER(enter_context, cuStreamQuery(stream));
}

int cudaStreamBeginCapture(void *stream, int mode)
{
    RETURN_FROM_DRIVER(enter_context, cuStreamBeginCapture(stream, mode));
}

int cudaStreamEndCapture(void *stream, void **graph)
{
    RETURN_FROM_DRIVER(enter_context, cuStreamEndCapture(stream, graph));
}

/* These check nothing, so a test makes them fail. */
#define SUCCEEDS(name)                              \
    int name(void);                                 \
    int name(void)                                  \
    {                                               \
        return remember(injected_status(__func__)); \
    }

SUCCEEDS(cudaMemcpy2D)
SUCCEEDS(cudaMemcpy3D)
SUCCEEDS(cudaMallocArray)
SUCCEEDS(cudaCreateTextureObject)
