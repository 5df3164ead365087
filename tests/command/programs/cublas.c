#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sys/mman.h>

#include "../../simulated/stack/libraries.h"
#include "fakes.h"

enum {
    HANDLE_BYTES = 4096,
    WORKSPACE_BYTES = 64 << 20
};

int cublasCreate_v2(void **handle)
{
    void *workspace;

    if (cudaMalloc(&workspace, WORKSPACE_BYTES) != 0)
        return CUBLAS_STATUS_ALLOC_FAILED;
    *handle = mmap(NULL, HANDLE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return CUBLAS_STATUS_SUCCESS;
}

int cublasDestroy_v2(void *handle)
{
    return mprotect(handle, HANDLE_BYTES, PROT_NONE);
}

/* A null handle is refused, but an `incx` of 0 is not. */
int cublasSscal_v2(void *handle, int n, const float *alpha, float *x, int incx)
{
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *(volatile int *)handle = n / incx + (int)*alpha;
    return x ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

/* Only a report asks this, so a test can stall one here. Under `cudiag run` the driver's version is asked at start-up.
 */
int cublasGetProperty(int property, int *value)
{
    const int not_supported = 15;

    if (getenv("STALL_FIRST_REPORT") && mkdir("slow-call-began", S_IRWXU) == 0)
        pause();
    return not_supported;
}
