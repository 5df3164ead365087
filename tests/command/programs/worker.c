/* Makes a cuBLAS handle, and then runs the steps on its command line. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cudiag.h>

#include "../../checked_fork.h"
#include "../../simulated/stack/libraries.h"
#include "fakes.h"

#define MIB ((size_t)1 << 20)

enum {
    LENGTH = 1000,
    MOST_DESCRIPTORS = 4096,
    USAGE_ERROR = 64
};

static const float two = 2;
static void *handle;
static void *vector;
static int connection = STDIN_FILENO;

static void fill_the_gpu(void)
{
    size_t free_bytes, total_bytes;
    void *rest;

    cudaMemGetInfo(&free_bytes, &total_bytes);
    cudaMalloc(&rest, free_bytes);
}

static void launch(const char *name)
{
    void *kernel;

    cudaLibraryGetKernel(&kernel, NULL, name);
    cudaLaunchKernel(kernel, (struct dim3){1, 1, 1}, (struct dim3){1, 1, 1}, NULL, 0, NULL);
}

static void *reduce(void *peer)
{
    if (ncclAllReduce(vector, vector, LENGTH, 0, 0, peer, NULL) != 0)
        exit(2);
    return NULL;
}

/* Returns once the thread is inside the call. */
static pthread_t reduce_on_a_thread(void)
{
    struct peer *peer = malloc(sizeof *peer);
    pthread_t thread;
    int ends[2];
    char byte;

    if (pipe(ends) != 0)
        abort();
    *peer = (struct peer){connection, ends[1]};
    if (pthread_create(&thread, NULL, reduce, peer) != 0 || read(ends[0], &byte, 1) != 1)
        abort();
    return thread;
}

static void read_to_the_end(int descriptor)
{
    for (char byte; read(descriptor, &byte, 1) > 0;)
        continue;
}

static void continue_in_child(void)
{
    if (checked_fork() == 0)
        return;
    wait(NULL);
    exit(0);
}

static void close_descriptors(void)
{
    for (int descriptor = STDERR_FILENO + 1; descriptor < MOST_DESCRIPTORS; descriptor++)
        close(descriptor);
}

static void use_host_memory(size_t mebibytes)
{
    static void *volatile kept;

    kept = memset(malloc(mebibytes * MIB), 1, mebibytes * MIB);
    (void)kept;
}

/* As a runtime that goes round the C library does, such as Go's. */
static void exit_by_system_call(int status)
{
    syscall(SYS_exit_group, status);
}

static void free_twice(void)
{
    void *volatile block = malloc(1);

    free(block);
    free(block); // NOLINT(clang-analyzer-unix.Malloc)
}

static void *abort_once_a_call_is_slow(__attribute__((unused)) void *unused)
{
    while (access("slow-call-began", F_OK) != 0)
        usleep(1000);
    abort();
}

static void trap(void)
{
    raise(SIGTRAP);
}

/* Runs after every exit handler. */
static void (*last_act)(void);

__attribute__((destructor)) static void act_last(void)
{
    if (last_act)
        last_act();
}

#define STEP(name, action)         \
    if (strcmp(step, name) == 0) { \
        action;                    \
        return;                    \
    }

static void run_step(const char *step, const char *text)
{
    static pthread_t latest;
    int number = atoi(text);

    STEP("scale", cublasSscal_v2(handle, LENGTH, &two, vector, 1))
    STEP("wild-alpha", cublasSscal_v2(handle, LENGTH, (const float *)sizeof two, vector, 1))
    STEP("device-alpha", cublasSscal_v2(handle, LENGTH, vector, vector, 1))
    STEP("divide", cublasSscal_v2(handle, LENGTH, &two, vector, 0))
    STEP("create", cublasCreate_v2(&handle))
    STEP("destroy", cublasDestroy_v2(handle))
    STEP("fill", fill_the_gpu())
    STEP("launch", launch(text))
    STEP("sync", cudaDeviceSynchronize())
    STEP("mark", cudiag_mark(text))
    STEP("reduce", latest = reduce_on_a_thread())
    STEP("join", pthread_join(latest, NULL))
    STEP("serve", (void)open(text, O_RDWR))
    STEP("connect", connection = open(text, O_RDONLY))
    STEP("ready", printf("ready %d\n", getpid()))
    STEP("read", read_to_the_end(*text ? open(text, O_RDONLY) : STDIN_FILENO))
    STEP("pause", pause())
    STEP("babble", while (puts("more") >= 0) continue)
    STEP("raise", raise(number))
    STEP("ignore", signal(number, SIG_IGN))
    STEP("fork", continue_in_child())
    STEP("daemon", if (daemon(1, 1) != 0) abort())
    STEP("exec", execlp(text, text, NULL))
    STEP("close", close_descriptors())
    STEP("use-memory", use_host_memory((size_t)number))
    STEP("free-twice-at-exit", last_act = free_twice)
    STEP("trap-at-exit", last_act = trap)
    STEP("abort-in-report", pthread_create(&latest, NULL, abort_once_a_call_is_slow, NULL))
    STEP("abort", abort())
    STEP("exit", exit(number))
    STEP("_exit", _exit(number))
    STEP("raw-exit", exit_by_system_call(number))
    exit(USAGE_ERROR);
}

int main(int count, char **words)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    cublasCreate_v2(&handle);
    cudaMalloc(&vector, 16 * MIB);
    for (int i = 1; i < count; i++) {
        char *argument = words[i];
        const char *step = strsep(&argument, "=");

        run_step(step, argument ? argument : "");
    }
    return 0;
}
