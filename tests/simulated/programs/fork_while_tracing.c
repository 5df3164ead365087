/* One thread's calls alternate between two addresses, while each of so many children uses only the first. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../checked_fork.h"

int cudaGetDeviceCount(int *count);

static int counts[2];

static void *alternate(void *unused)
{
    for (unsigned turn = 0; cudaGetDeviceCount(&counts[turn % 2]) == 0; turn++)
        continue;
    return unused;
}

int main(int count, char **words)
{
    pthread_t thread;

    cudaGetDeviceCount(counts);
    dprintf(STDOUT_FILENO, "%d %p\n", getpid(), (void *)counts);
    pthread_create(&thread, NULL, alternate, NULL);
    for (int children = count > 1 ? atoi(words[1]) : 0; children > 0; children--) {
        if (checked_fork() == 0) {
            cudaGetDeviceCount(counts);
            cudaGetDeviceCount(counts);
            _exit(0);
        }
        wait(NULL);
    }
    _exit(0);
}
