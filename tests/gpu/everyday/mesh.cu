// Relaxes a field on a mesh. Usage: mesh neighbour|host_load|early_release|header|material|none
#include "checks.h"

#include <cassert>
#include <string>
#include <vector>

constexpr int NODES = 4096, THREADS = 256, BLOCKS = NODES / THREADS, MATERIALS = 4;
// The driver unmaps a buffer of this size when it is freed, where a small one would stay in a pool.
constexpr size_t LOAD_CAPACITY = 1 << 24;
constexpr long NO_NEIGHBOUR = 1L << 40;

__device__ int node()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ float stiffness(int material)
{
    assert(material < MATERIALS);
    return 0.9f - 0.1f * material;
}

__global__ void smooth(float *smoothed, const float *values, const long *neighbours)
{
    float other = values[neighbours[node()]];
    smoothed[node()] = 0.5f * (values[node()] + other);
}

__global__ void relax(float *values, const float *smoothed, const int *materials)
{
    values[node()] = 1 + stiffness(materials[node()]) * smoothed[node()];
}

__global__ void add_load(float *values, const float *load)
{
    values[node()] += load[node()];
}

__global__ void snapshot(float4 *frame, float time)
{
    int at = node();
    frame[at] = make_float4(at, 0, 0, time);
}

struct Solver {
    float *values = zeroed<float>(NODES), *smoothed = zeroed<float>(NODES);
    float *load = zeroed<float>(LOAD_CAPACITY), *output = zeroed<float>(8 * NODES);
    long *neighbours = zeroed<long>(NODES);
    int *materials = zeroed<int>(NODES);
    int header_floats = 4;

    void advance(int step)
    {
        smooth<<<BLOCKS, THREADS>>>(smoothed, values, neighbours);
        relax<<<BLOCKS, THREADS>>>(values, smoothed, materials);
        add_load<<<BLOCKS, THREADS>>>(values, load);
        snapshot<<<BLOCKS, THREADS>>>(reinterpret_cast<float4 *>(output + header_floats), step * 0.01f);
    }

    void release_load()
    {
        check(cudaFree(load));
    }
};

template <class T> static void upload(T *to, T value)
{
    check(cudaMemcpy(to, &value, sizeof value, cudaMemcpyHostToDevice));
}

static void remesh(Solver &solver, const std::string &bug)
{
    static std::vector<float> measured(LOAD_CAPACITY);
    if (bug == "neighbour")
        upload(solver.neighbours + 1300, NO_NEIGHBOUR);
    if (bug == "material")
        upload(solver.materials + 700, MATERIALS);
    if (bug == "host_load")
        solver.load = measured.data();
    if (bug == "early_release")
        solver.release_load();
    if (bug == "header")
        solver.header_floats++;
}

int main(int count, char **arguments)
{
    Solver solver;
    for (int step = 0; step < 200; step++) {
        if (step == 130)
            remesh(solver, count > 1 ? arguments[1] : "none");
        solver.advance(step);
    }
    float first;
    check(cudaMemcpy(&first, solver.values, sizeof first, cudaMemcpyDeviceToHost));
    printf("result first 0 %f\n", first);
}
