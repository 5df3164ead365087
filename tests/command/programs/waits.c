/* Prints the result, status and errno of each way to wait, signal or exec. It must print the same under the hooks. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../checked_fork.h"

enum {
    UNTOUCHED = 12345
};

static pid_t child;
static int status;
static siginfo_t info;
static struct rusage usage;

static void show(const char *call, int result)
{
    printf("%s = %d, errno %d, status %d, info %d %d, usage %d\n", call, result == child ? UNTOUCHED : result, errno,
           status, info.si_code, info.si_status, usage.ru_maxrss > 0);
}

#define SHOW(call) \
    (status = UNTOUCHED, info = (siginfo_t){0}, usage = (struct rusage){0}, errno = EDOM, show(#call, call))

/* With 0 it exits; SIGCONT leaves it waiting. */
static void start_child(int signal)
{
    if ((child = checked_fork()) != 0)
        return;
    while (signal && raise(signal) == 0)
        pause();
    _exit(7);
}

static void wait_in_every_way(int signal)
{
    start_child(signal);
    SHOW(wait(&status));
    start_child(signal);
    SHOW(wait(NULL));
    start_child(signal);
    SHOW(waitpid(child, &status, 0));
    start_child(signal);
    SHOW(waitpid(-1, NULL, 0));
    start_child(signal);
    SHOW(wait3(&status, 0, &usage));
    start_child(signal);
    SHOW(wait4(child, &status, 0, &usage));
    start_child(signal);
    SHOW(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
    SHOW(waitid(P_ALL, 0, NULL, WEXITED));
    start_child(signal);
    SHOW(waitpid(child, (int *)sizeof status, 0));
    SHOW(wait(&status));
}

static void do_nothing(int signal)
{
    (void)signal;
}

static void be_interrupted(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{.tv_usec = 1000}, {.tv_usec = 1000}}, NULL);
    SHOW(waitpid(child, &status, 0));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void *wait_for_ever(void *unused)
{
    wait(NULL);
    return unused;
}

static int be_cancelled(void)
{
    pthread_t thread;
    void *result;

    pthread_create(&thread, NULL, wait_for_ever, NULL);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    return result == PTHREAD_CANCELED;
}

int main(void)
{
    wait_in_every_way(0);
    wait_in_every_way(SIGKILL);
    start_child(SIGCONT);
    SHOW(waitpid(child, &status, WNOHANG));
    SHOW(waitid(P_PID, child, &info, WEXITED | WNOHANG));
    SHOW(waitpid(child, &status, -1));
    be_interrupted();
    SHOW(be_cancelled());
    SHOW(kill(child, 0));
    SHOW(kill(child, -1));
    SHOW(kill(child, 1000));
    SHOW(killpg(-child, SIGCONT));
    SHOW(kill(child, SIGSTOP));
    SHOW(waitpid(child, &status, WUNTRACED));
    SHOW(setpgid(child, child));
    SHOW(killpg(child, SIGKILL));
    SHOW(waitpid(child, &status, 0));
    SHOW(execl("/nowhere", "nowhere", "1", "2", "3", "4", "5", "6", NULL));
    fflush(stdout);
    return execlp("echo", "echo", "1", "2", "3", "4", "5", "6", "7", NULL);
}
