// Calls made at the wrong time: after a fork, during a capture, or with something that is gone.
#include "harness.h"

#include <sys/wait.h>
#include <unistd.h>

__global__ void shift_rows(float *out)
{
    out[threadIdx.x] += 1;
}

CASE(after_fork)
{
    device_matrix();
    pid_t child = fork();
    if (child < 0)
        abort();
    if (child == 0) {
        blas();
        exit(0);
    }
    int status;
    wait(&status);
    exit(WEXITSTATUS(status));
}

CASE(null_handle)
{
    multiply(nullptr, device_matrix(), device_matrix(), device_matrix());
}

CASE(dead_stream)
{
    cublasHandle_t handle = blas();
    cudaStream_t stream = new_stream();
    CHECK(cublasSetStream(handle, stream));
    float *a = device_matrix();
    CHECK(cudaStreamDestroy(stream));
    multiply(handle, a, a, a);
}

CASE(double_free)
{
    float *a = device_matrix();
    CHECK(cudaFree(a));
    CHECK(cudaFree(a));
}

CASE(unrecorded_event)
{
    cudaEvent_t start, stop;
    float milliseconds;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    CHECK(cudaEventRecord(start));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
}

CASE(create_in_capture)
{
    CHECK(cudaStreamBeginCapture(new_stream(), cudaStreamCaptureModeGlobal));
    blas();
}

// An allocator trims its cache in the middle of a capture (pytorch/pytorch#159594).
CASE(free_in_capture)
{
    float *a = device_matrix(), *cached = device_matrix();
    cudaStream_t stream = new_stream();
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    shift_rows<<<1, 32, 0, stream>>>(a);
    CHECK(cudaFree(cached));
}
