// Faults in one way, notices in another, and prints all that a program could observe. Usage: fault_matrix KIND WAY
#include <cassert>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <initializer_list>
#include <thread>

enum Kind {
    LOAD,
    STORE,
    ATOMIC,
    MISALIGNED,
    ASSERT,
    TRAP,
    SHARED_RANGE,
    STACK_OVERFLOW,
    WILD_CALL
};
enum Way {
    STREAM_SYNC,
    DEVICE_SYNC,
    EVENT_SYNC,
    POLLED_EVENT,
    BLOCKING_COPY,
    LAUNCH_LOOP,
    FREE,
    GRAPH_REPLAY
};
enum Writer {
    FAULTING_KERNEL,
    LATER_KERNEL,
    LATER_COPY,
    HOST_FUNCTION,
    WRITERS
};

// The kernel waits for about 50 ms, so that the work behind it is queued before it faults.
constexpr long long DELAY_CYCLES = 100000000;
constexpr int SETUP_FAILED = 2, FAR_INDEX = 0x67788;
constexpr size_t WILD_ADDRESS = 0x7000000000, BUFFER_BYTES = 4096;

static int *pinned, *scratch, *ones, *spare;
static cudaStream_t stream;
static cudaEvent_t event;

// The compiler turns an atomic into a trap if it can see that the address is local.

__device__ __noinline__ int recurse(int depth)
{
    volatile int frame[64];
    frame[depth & 63] = depth;
    return depth ? recurse(depth - 1) + frame[(depth + 1) & 63] : 0;
}

__global__ void misbehave(Kind kind, int *valid, int *wild, int far_index, volatile int *reached)
{
    __shared__ int tile[32];
    for (long long start = clock64(); clock64() - start < DELAY_CYCLES;) {
    }
    if (blockIdx.x != 1 || threadIdx.x != 3)
        return;
    int value = 0;
    if (kind == LOAD)
        value = *(volatile int *)wild;
    if (kind == STORE)
        *(volatile int *)wild = 1;
    if (kind == ATOMIC)
        atomicAdd(wild, 1);
    if (kind == MISALIGNED)
        value = *(volatile int *)((char *)valid + 1);
    if (kind == ASSERT)
        assert(far_index == 0);
    if (kind == TRAP)
        __trap();
    if (kind == SHARED_RANGE)
        value = ((volatile int *)tile)[far_index];
    if (kind == STACK_OVERFLOW)
        value = recurse(100000);
    if (kind == WILD_CALL)
        ((void (*)())wild)();
    *valid = value;
    __threadfence_system();
    *reached = 1;
}

__global__ void mark(volatile int *flag)
{
    *flag = 1;
}

static void mark_from_host(void *flag)
{
    *(volatile int *)flag = 1;
}

static void require(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "setup failed with status %d\n", status);
        exit(SETUP_FAILED);
    }
}

static cudaError_t launch_healthy()
{
    mark<<<1, 1, 0, stream>>>(ones);
    return cudaGetLastError();
}

static void set_up()
{
    require(cudaMallocHost(&pinned, WRITERS * sizeof(int)));
    memset(pinned, 0, WRITERS * sizeof(int));
    for (int **buffer : {&scratch, &ones, &spare})
        require(cudaMalloc(buffer, BUFFER_BYTES));
    require(cudaStreamCreate(&stream));
    require(cudaEventCreate(&event));
    // Loading a kernel and starting the thread for host functions take time, which must not fall after the fault.
    static int warmed;
    require(launch_healthy());
    require(cudaLaunchHostFunc(stream, mark_from_host, &warmed));
    require(cudaDeviceSynchronize());
}

static void queue_work(Kind kind)
{
    misbehave<<<4, 64, 0, stream>>>(kind, scratch, (int *)WILD_ADDRESS, FAR_INDEX, pinned + FAULTING_KERNEL);
    mark<<<1, 1, 0, stream>>>(pinned + LATER_KERNEL);
    cudaMemcpyAsync(pinned + LATER_COPY, ones, sizeof(int), cudaMemcpyDeviceToHost, stream);
    cudaLaunchHostFunc(stream, mark_from_host, pinned + HOST_FUNCTION);
}

static void replay_work(Kind kind)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    queue_work(kind);
    require(cudaStreamEndCapture(stream, &graph));
    require(cudaGraphInstantiate(&executable, graph, 0));
    require(cudaGraphLaunch(executable, stream));
}

// Gives up at last, so that a status that never comes is a difference and not a hang.
static cudaError_t repeat_while(cudaError_t pending, cudaError_t (*call)())
{
    using namespace std::chrono;
    auto deadline = steady_clock::now() + seconds(15);
    cudaError_t status;
    while ((status = call()) == pending && steady_clock::now() < deadline)
        std::this_thread::sleep_for(microseconds(100));
    return status;
}

static cudaError_t query_event()
{
    return cudaEventQuery(event);
}

static cudaError_t notice(Way way)
{
    cudaError_t polled;
    int value;
    switch (way) {
    case DEVICE_SYNC:
        return cudaDeviceSynchronize();
    case EVENT_SYNC:
        return cudaEventSynchronize(event);
    case POLLED_EVENT:
        std::thread([&] { polled = repeat_while(cudaErrorNotReady, query_event); }).join();
        return polled;
    case BLOCKING_COPY:
        return cudaMemcpy(&value, ones, sizeof value, cudaMemcpyDeviceToHost);
    case LAUNCH_LOOP:
        return repeat_while(cudaSuccess, launch_healthy);
    case FREE:
        return cudaFree(spare);
    default:
        return cudaStreamSynchronize(stream);
    }
}

static void print_later_statuses()
{
    int *buffer, value;
    printf("later_launch %d\n", launch_healthy());
    printf("later_malloc %d\n", cudaMalloc(&buffer, BUFFER_BYTES));
    printf("later_memset %d\n", cudaMemsetAsync(scratch, 0, BUFFER_BYTES, stream));
    printf("later_event_query %d\n", query_event());
    printf("later_stream_query %d\n", cudaStreamQuery(stream));
    printf("later_copy %d\n", cudaMemcpy(&value, ones, sizeof value, cudaMemcpyDeviceToHost));
    printf("later_device_sync %d\n", cudaDeviceSynchronize());
}

int main(int count, char **arguments)
{
    if (count != 3)
        return SETUP_FAILED;
    Kind kind = Kind(atoi(arguments[1]));
    Way way = Way(atoi(arguments[2]));
    set_up();
    (way == GRAPH_REPLAY ? replay_work : queue_work)(kind);
    cudaEventRecord(event, stream);
    cudaError_t first = notice(way);
    printf("first_status %d\n", first);
    print_later_statuses();
    // Work that wrongly goes on needs a moment to show.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    printf("written_by_faulting_kernel %d\nwritten_by_later_kernel %d\n", pinned[FAULTING_KERNEL],
           pinned[LATER_KERNEL]);
    printf("written_by_later_copy %d\nwritten_by_host_function %d\n", pinned[LATER_COPY], pinned[HOST_FUNCTION]);
    return first != cudaSuccess;
}
