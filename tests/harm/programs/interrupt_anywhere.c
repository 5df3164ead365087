/* Each of so many children allocates on the host and the device and uses the loader, until a timer's handler ends it
 * wherever it happens to be. Prints how many did not end as their handler asked. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "../../checked_fork.h"
#include "../../simulated/stack/libraries.h"

enum {
    STATUS = 3,
    SECONDS_TO_CALL_IT_A_HANG = 30
};

static void end(int signal)
{
    (void)signal;
    _exit(STATUS);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void work_for(int microseconds)
{
    pthread_t thread;
    void *memory;

    /* malloc locks only once there has been a second thread. */
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    cudaMalloc(&memory, 1);
    alarm(SECONDS_TO_CALL_IT_A_HANG);
    signal(SIGPROF, end);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
    for (;;) {
        cudaFree(memory);
        cudaMalloc(&memory, 1);
        dlopen("libabsent.so.1", RTLD_NOW);
        for (size_t size = 2000; size < 4000; size += 4) {
            void *volatile block = malloc(size);

            free(block);
        }
    }
}

int main(int count, char **words)
{
    int others = 0;

    for (int children = atoi(words[count - 1]); children > 0 && !others; children--) {
        int status;

        if (checked_fork() == 0)
            work_for(1000 + 37 * children);
        others += wait(&status) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) != STATUS;
    }
    printf("%d\n", others);
    return 0;
}
