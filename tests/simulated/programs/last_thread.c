/* Usage: last_thread USER CALLS. USER, which is "main", "worker" or "child", makes so many CUDA calls. The process ends
 * by pthread_exit, and its exit handler says how it is run. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../checked_fork.h"
#include "../stack/libraries.h"

enum {
    MICROSECONDS_FOR_WATCHDOG_TO_START = 50000
};

static long calls;

static void describe_thread(void)
{
    volatile char large[1 << 20];
    sigset_t blocked;

    for (size_t left = sizeof large; left > 0; left--)
        large[left - 1] = 0;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    printf("is main %d, blocks SIGTERM %d\n", syscall(SYS_gettid) == getpid(), sigismember(&blocked, SIGTERM));
}

static void *use_cuda(void *unused)
{
    void *memory;
    int count;

    cudaMalloc(&memory, 1);
    usleep(MICROSECONDS_FOR_WATCHDOG_TO_START);
    for (long call = 0; call < calls; call++)
        cudaGetDeviceCount(&count);
    return unused;
}

int main(int count, char **words)
{
    pthread_t worker;

    if (count != 3)
        return EXIT_FAILURE;
    calls = strtol(words[2], NULL, 10);
    atexit(describe_thread);
    if (strcmp(words[1], "worker") != 0)
        use_cuda(NULL);
    else if (pthread_create(&worker, NULL, use_cuda, NULL) != 0 || pthread_join(worker, NULL) != 0)
        return EXIT_FAILURE;
    if (strcmp(words[1], "child") == 0 && checked_fork() != 0) {
        wait(NULL);
        _exit(EXIT_SUCCESS);
    }
    pthread_exit(NULL);
}
