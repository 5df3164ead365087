// The library that tomography.py calls through ctypes.
#include "checks.h"

constexpr int RAYS = 256;
static float *image;
static long *hits;

__global__ void accumulate_rays(float *pixels, const long *crossed, float weight)
{
    atomicAdd(pixels + crossed[threadIdx.x], weight);
}

__global__ void damp_pixels(float *pixels)
{
    pixels[threadIdx.x] *= 0.99f;
}

extern "C" int load_scan(const long *host_hits, int views)
{
    image = zeroed<float>(RAYS);
    hits = zeroed<long>(views * RAYS);
    return cudaMemcpy(hits, host_hits, views * RAYS * sizeof(long), cudaMemcpyHostToDevice);
}

extern "C" int back_project(int view)
{
    accumulate_rays<<<1, RAYS>>>(image, hits + view * RAYS, 0.5f);
    return cudaGetLastError();
}

extern "C" int damp()
{
    damp_pixels<<<1, RAYS>>>(image);
    return cudaGetLastError();
}

extern "C" int read_image(float *pixels)
{
    return cudaMemcpy(pixels, image, RAYS * sizeof(float), cudaMemcpyDeviceToHost);
}
