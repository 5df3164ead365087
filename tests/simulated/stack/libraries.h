/* The parts of the runtime, cuBLAS, cuBLASLt and cuSOLVER that are simulated. */
#ifndef SIMULATED_LIBRARIES_H
#define SIMULATED_LIBRARIES_H

#include "driver.h"

enum {
    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_NOT_INITIALIZED = 1,
    CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_EXECUTION_FAILED = 13,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,
};

enum {
    CUSOLVER_STATUS_SUCCESS = 0,
    CUSOLVER_STATUS_EXECUTION_FAILED = 6,
    CUSOLVER_STATUS_INTERNAL_ERROR = 7,
};

enum {
    CUBLAS_OP_N = 0,
    CUBLAS_GEMM_DEFAULT = -1,
    CUBLAS_COMPUTE_32F = 68,
    CUDA_R_32F = 0,
};

int cudaGetDevice(int *device);
int cudaGetDeviceCount(int *count);
int cudaGetLastError(void);
int cudaDeviceSynchronize(void);
int cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes);
int cudaMalloc(void **pointer, size_t bytes);
int cudaFree(void *pointer);
int cudaLibraryGetKernel(void **kernel, void *library, const char *name);
uintptr_t __cudaRegisterFatBinary(void *image);
void __cudaRegisterFunction(uintptr_t module, void *host_function);
int cudaLaunchKernel(void *kernel, struct dim3 grid, struct dim3 block, void **arguments, size_t shared_bytes,
                     void *stream);
int cudaStreamCreate(void **stream);
int cudaStreamQuery(void *stream);
int cudaStreamBeginCapture(void *stream, int mode);
int cudaStreamEndCapture(void *stream, void **graph);

int cublasGetProperty(int property, int *value);
size_t cublasGetCudartVersion(void);
int cublasCreate_v2(void **handle);
int cublasDestroy_v2(void *handle);
int cublasSetEnvironmentMode(void *handle, int mode);
int cublasSgemm_v2(void *handle, int transpose_a, int transpose_b, int m, int n, int k, const float *alpha,
                   const float *a, int lda, const float *b, int ldb, const float *beta, float *c, int ldc);
int cublasGemmEx(void *handle, int transpose_a, int transpose_b, int m, int n, int k, const void *alpha, const void *a,
                 int a_type, int lda, const void *b, int b_type, int ldb, const void *beta, void *c, int c_type,
                 int ldc, int compute_type, int algorithm);

int cublasLtGetProperty(int property, int *value);
size_t cublasLtGetVersion(void);
int cublasLtMatmul(void *handle, void *operation, const void *alpha, const void *a, void *a_layout, const void *b,
                   void *b_layout, const void *beta, const void *c, void *c_layout, void *d, void *d_layout,
                   const void *algorithm, void *workspace, size_t workspace_bytes, void *stream);
int cublasLtMatmulAlgoGetHeuristic(void *handle, void *operation, void *a_layout, void *b_layout, void *c_layout,
                                   void *d_layout, void *preference, int wanted, void *results, int *count);

int cusolverGetProperty(int property, int *value);
int cusolverDnCreate(void **handle);
int cusolverDnSpotrf(void *handle, int triangle, int n, float *a, int lda, float *work, int work_size, int *info);
int cusolverDnDpotrf(void *handle, int triangle, int n, double *a, int lda, double *work, int work_size, int *info);
int cusolverDnSpotrfBatched(void *handle, int triangle, int n, float **matrices, int lda, int *infos, int count);

#endif
