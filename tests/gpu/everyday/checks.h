#pragma once

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

static inline void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "failed with status %d\n", status);
        exit(1);
    }
}

template <class T> static T *zeroed(size_t count)
{
    void *memory;
    check(cudaMalloc(&memory, count * sizeof(T)));
    check(cudaMemset(memory, 0, count * sizeof(T)));
    return static_cast<T *>(memory);
}
