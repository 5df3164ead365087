/* One thread never comes back from a call that cudiag makes under a lock, as if a signal handler had kept it. The
 * argument names that call. The main thread then works, forks, fails and ends. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../../checked_fork.h"
#include "../../simulated/stack/libraries.h"

enum {
    POPULATE_WRITE = 23,
    ALLOCATIONS = 1000
};

static _Thread_local const char *stuck_in;
static sem_t settled;

static void stay_if(const char *function)
{
    if (!stuck_in || strcmp(stuck_in, function) != 0)
        return;
    dprintf(STDOUT_FILENO, "stuck\n");
    sem_post(&settled);
    for (;;)
        pause();
}

/* The ledger grows under the region's lock. */
int madvise(void *start, size_t size, int advice)
{
    if (advice == POPULATE_WRITE)
        stay_if("madvise");
    return (int)syscall(SYS_madvise, start, size, advice);
}

/* A new object is patched under the lock of the table of objects. */
int mprotect(void *start, size_t size, int protection)
{
    stay_if("mprotect");
    return (int)syscall(SYS_mprotect, start, size, protection);
}

static void *get_stuck(void *function)
{
    void *memory;

    stuck_in = function;
    for (int i = 0; i < ALLOCATIONS; i++)
        cudaMalloc(&memory, 1);
    dlopen("./plugin.so", RTLD_NOW);
    sem_post(&settled);
    return NULL;
}

int main(int count, char **words)
{
    pthread_t thread;
    void *memory;
    int failures = 0;

    sem_init(&settled, 0, 0);
    pthread_create(&thread, NULL, get_stuck, words[count - 1]);
    sem_wait(&settled);
    for (int i = 0; i < ALLOCATIONS; i++)
        failures += cudaMalloc(&memory, 1) != 0 || cudaFree(memory) != 0;
    if (checked_fork() == 0)
        _exit(0);
    wait(NULL);
    dprintf(STDOUT_FILENO, "%d failures, then %d\n", failures, cudaMalloc(&memory, (size_t)1 << 40));
    _exit(3);
}
