/* Usage: ring_writer HOW. It says when it is ready, and ends with its input.
 *   flood              Two threads make calls and marks without end.
 *   flood-alone        The main thread does. It has to be killed.
 *   die-in-mark        It is killed while cudiag writes a mark.
 *   launch KERNEL...   Three threads take turns to launch these. */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <cudiag.h>

#include "instant_driver.h"

enum {
    THREADS = 2,
    KINDS = 6, /* five get a slot, which so has another kind in each round of the ring */
    NUMBERS = 1200
};

static pthread_barrier_t barrier;
static char **kernels;
static char marks[NUMBERS + 1][16];
static volatile bool dies_at_clock;

#ifdef MORTAL_CLOCK
/* cudiag reads the clock when it has begun an entry. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (dies_at_clock)
        raise(SIGKILL);
    return (int)syscall(SYS_clock_gettime, clock, time);
}
#endif

/* All of an entry's arguments are one number, and its remainder says which kind of entry it is. */
static void write_entry(int number)
{
    if (number % KINDS == 0)
        cudiag_mark(marks[number]);
    else if (number % KINDS == 1)
        cuStreamIsCapturing(number, number);
    else if (number % KINDS == 2)
        cuStreamWaitEvent(number, number, number);
    else
        cuMemPrefetchAsync(number, number, number, number);
}

static void write_round(void)
{
    for (int number = 1; number <= NUMBERS; number++)
        write_entry(number);
}

static void *flood(void *unused)
{
    write_round();
    pthread_barrier_wait(&barrier);
    for (;;)
        write_round();
    return unused;
}

/* The threads take the kernels in turn, and each launch has returned before the next begins. */
static void *launch_in_turn(void *turn)
{
    for (long i = 0; kernels[i]; i++) {
        const void *function;

        if (i % (THREADS + 1) == (long)turn) {
            cuModuleGetFunction(&function, NULL, kernels[i]);
            cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
        }
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void start_threads(void *(*work)(void *))
{
    pthread_t thread;

    for (long i = 0; i < THREADS; i++) {
        if (pthread_create(&thread, NULL, work, (void *)i) != 0)
            abort();
    }
}

int main(int argc, char **argv)
{
    if (argc < 2 || cuInit(0) != 0 || pthread_barrier_init(&barrier, NULL, THREADS + 1) != 0)
        abort();
    kernels = argv + 2;
    for (int number = 1; number <= NUMBERS; number++)
        snprintf(marks[number], sizeof marks[number], "%d %d %d", number, number, number);
    write_round();
    if (strcmp(argv[1], "die-in-mark") == 0) {
        dies_at_clock = true;
        write_entry(KINDS);
    } else if (strcmp(argv[1], "flood") == 0) {
        start_threads(flood);
        pthread_barrier_wait(&barrier);
    } else if (strcmp(argv[1], "launch") == 0) {
        start_threads(launch_in_turn);
        launch_in_turn((void *)THREADS);
    }
    printf("ready %d\n", getpid());
    fflush(stdout);
    while (strcmp(argv[1], "flood-alone") == 0)
        write_round();
    while (getchar() != EOF)
        continue;
    _exit(0);
}
