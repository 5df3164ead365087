/* Built twice, as cuBLAS and as a plugin that calls it. Both have guarded pages and signed return addresses. */
#include <stdio.h>

typedef long pair __attribute__((vector_size(16)));

/* The first goes through the thunk, with arguments such as a later release might have. The second has a fast path. */
pair cublasSnrm2(pair first, pair second);
int cublasSetSmCountTarget(void *handle, int count);

#ifdef AS_CUBLAS
pair cublasSnrm2(pair first, pair second)
{
    return first + second;
}

int cublasSetSmCountTarget(void *handle, int count)
{
    printf("%p %d\n", handle, count);
    return 0;
}
#else
int main(void)
{
    for (int count = 1; count <= 3; count++) {
        pair sum = cublasSnrm2((pair){count, 10}, (pair){100, 1000});

        printf("%ld %ld ", sum[0], sum[1]);
        cublasSetSmCountTarget(NULL, count);
    }
    return 0;
}
#endif
