/* Usage: last_thread WAY CALLS. It makes so many CUDA calls in that way, and the process ends by pthread_exit. Its exit
 * handler says how it is run. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../checked_fork.h"
#include "../stack/libraries.h"

enum {
    MICROSECONDS_FOR_WATCHDOG_TO_START = 50000,
    KEYS_TO_PASS_CUDIAGS = 40,
    SECONDS_TO_CALL_IT_A_HANG = 30
};

static long calls;
static pthread_key_t key;

static void describe_thread(void)
{
    volatile char large[1 << 20];
    sigset_t blocked;

    for (size_t left = sizeof large; left > 0; left--)
        large[left - 1] = 0;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    printf("blocks SIGTERM %d\n", sigismember(&blocked, SIGTERM));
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

static void *use_cuda_in_child(void *unused)
{
    int status;

    if (checked_fork() != 0)
        _exit(wait(&status) > 0 && status == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    alarm(SECONDS_TO_CALL_IT_A_HANG);
    return use_cuda(unused);
}

static void use_cuda_in_each_round(void *value)
{
    use_cuda(NULL);
    pthread_setspecific(key, value);
}

static void check_errno(void *unused)
{
    (void)unused;
    if (errno != EDOM)
        _exit(EXIT_FAILURE);
}

/* Destructors are called in the order of their keys, and this one is to come after cudiag's. */
static void add_destructor(void (*destructor)(void *value))
{
    for (int i = 0; i < KEYS_TO_PASS_CUDIAGS; i++)
        pthread_key_create(&key, destructor);
    pthread_setspecific(key, &key);
}

static void on_worker(void *(*work)(void *unused))
{
    pthread_t worker;

    if (pthread_create(&worker, NULL, work, NULL) != 0 || pthread_join(worker, NULL) != 0)
        _exit(EXIT_FAILURE);
}

int main(int count, char **words)
{
    if (count != 3)
        return EXIT_FAILURE;

    const char *way = words[1];
    calls = strtol(words[2], NULL, 10);
    alarm(SECONDS_TO_CALL_IT_A_HANG);
    atexit(describe_thread);
    if (strcmp(way, "worker") == 0)
        on_worker(use_cuda);
    else if (strcmp(way, "child-of-worker") == 0)
        on_worker(use_cuda_in_child);
    else
        use_cuda(NULL);
    if (strcmp(way, "child") == 0)
        use_cuda_in_child(NULL);
    add_destructor(strcmp(way, "destructors") == 0 ? use_cuda_in_each_round : check_errno);
    errno = EDOM;
    pthread_exit(NULL);
}
