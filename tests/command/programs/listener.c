/* Prints the number, value and sender of each signal, until SIGRTMAX. With an argument it leads a group of its own. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int count, char **words)
{
    siginfo_t signal;
    sigset_t all;

    (void)words;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (count > 1)
        setpgid(0, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("ready %d\n", getpid());
    for (int number; (number = sigwaitinfo(&all, &signal)) != SIGRTMAX;) {
        if (number > 0 && signal.si_code == SI_QUEUE)
            printf("%d value %d from %d\n", number, signal.si_value.sival_int, signal.si_pid);
        else if (number > 0)
            printf("%d\n", number);
    }
    return 0;
}
