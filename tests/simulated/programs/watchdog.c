/* Usage: watchdog ENDING WHEN. The main thread meets a kernel's assertion, and another thread ends the process while
 * cudiag is reporting it. WHEN is "after-own-call" if that thread meets the fault first too, or "unaware".
 * The test makes one of cudiag's own calls slow, so that the report is sure to be in progress. */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../stack/libraries.h"

enum {
    EXIT_STATUS = 3,
    MICROSECONDS_BETWEEN_LOOKS = 1000,
    SECONDS_TO_CALL_IT_A_HANG = 60
};

static char **arguments;
static pthread_t main_thread;

static bool ends_by(const char *ending)
{
    return strcmp(arguments[1], ending) == 0;
}

static void *watch(__attribute__((unused)) void *unused)
{
    while (access("slow-call-began", F_OK) != 0)
        usleep(MICROSECONDS_BETWEEN_LOOKS);
    if (strcmp(arguments[2], "after-own-call") == 0 && cudaDeviceSynchronize() == 0)
        return NULL;
    if (ends_by("exit"))
        exit(EXIT_STATUS);
    if (ends_by("_exit"))
        _exit(EXIT_STATUS);
    if (ends_by("raise"))
        raise(SIGABRT);
    if (ends_by("kill"))
        kill(getpid(), SIGKILL);
    /* NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread): it is meant to end the whole process */
    if (ends_by("pthread_kill") && pthread_kill(main_thread, SIGTERM) == 0)
        pause();
    if (ends_by("system-call"))
        syscall(SYS_exit_group, EXIT_STATUS);
    abort();
}

int main(int count, char **words)
{
    const struct dim3 one = {1, 1, 1};
    pthread_t watchdog;
    void *kernel;

    if (count != 3 || cudaLibraryGetKernel(&kernel, NULL, "gather") != 0)
        return EXIT_FAILURE;
    arguments = words;
    main_thread = pthread_self();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    pthread_create(&watchdog, NULL, watch, NULL);
    cudaLaunchKernel(kernel, one, one, NULL, 0, NULL);
    cudaDeviceSynchronize();
    sleep(SECONDS_TO_CALL_IT_A_HANG);
    return EXIT_FAILURE;
}
