/* Steps that take away what the shim needs, or race it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cudiag.h>

#include "../../checked_fork.h"
#include "../stack/libraries.h"
#include "scenario.h"

enum {
    MOST_DESCRIPTORS = 1000,
    CHILD_STATUS = 7,
    ROUND_WENT_WRONG = 70,
};

/* As a daemon does, and then with a file of its own under every number. */
STEP(reuse_descriptors)
{
    int file = open(argument, O_WRONLY | O_CREAT | O_APPEND, 0600);

    for (int number = STDERR_FILENO + 1; number < MOST_DESCRIPTORS; number++)
        dup2(file, number);
    return file < 0;
}

STEP(count_descriptors)
{
    int count = 0;

    for (int number = 0; number < MOST_DESCRIPTORS; number++)
        count += fcntl(number, F_GETFD) >= 0;
    return count;
}

STEP(limit_descriptors)
{
    rlim_t count = strtoul(argument, NULL, 10);

    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){count, count});
}

/* In KiB, for the threads that are made from here on. */
STEP(limit_stacks)
{
    pthread_attr_t attributes;

    return pthread_attr_init(&attributes) ||
           pthread_attr_setstacksize(&attributes, strtoul(argument, NULL, 10) << 10) ||
           pthread_setattr_default_np(&attributes);
}

static struct {
    pthread_t thread;
    pid_t process;
    bool (*round)(const char *argument);
    const char *argument;
    atomic_bool must_stop;
} rival;

static void *run_rounds(void *unused)
{
    do {
        if (!rival.round(rival.argument))
            _exit(ROUND_WENT_WRONG);
    } while (!rival.must_stop);
    return unused;
}

static void stop_rival(void)
{
    rival.must_stop = true;
    if (getpid() == rival.process)
        pthread_join(rival.thread, NULL);
}

/* Another thread does `round` again and again, until the program exits. */
static int start_rival(bool (*round)(const char *argument), const char *argument)
{
    rival.process = getpid();
    rival.round = round;
    rival.argument = argument;
    return pthread_create(&rival.thread, NULL, run_rounds, NULL) || atexit(stop_rival);
}

/* The child needs every lock that a report takes. */
static bool fork_and_fail(const char *unused)
{
    pid_t child = checked_fork();
    void *memory;
    int status;

    (void)unused;
    if (child == 0) {
        cudaMalloc(&memory, 1);
        cudiag_report();
        _exit(CHILD_STATUS);
    }
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == CHILD_STATUS;
}

static bool load_call_and_unload(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY);
    int (*get_property)(int property, int *value) = library ? dlsym(library, "cusolverGetProperty") : NULL;
    int major = 0;

    return get_property && get_property(0, &major) == 0 && major > 0 && dlclose(library) == 0;
}

STEP(keep_forking)
{
    return start_rival(fork_and_fail, argument);
}

/* The library must be a cuSOLVER. */
STEP(keep_reloading)
{
    return start_rival(load_call_and_unload, argument);
}

const struct step hostile_steps[] = {
    {"reuse-descriptors", reuse_descriptors},
    {"count-descriptors", count_descriptors},
    {"limit-descriptors", limit_descriptors},
    {"limit-stacks", limit_stacks},
    {"keep-forking", keep_forking},
    {"keep-reloading", keep_reloading},
    {NULL, NULL},
};
