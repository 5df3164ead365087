#include "command/signals.h"

#include <signal.h>
#include <unistd.h>

static sigset_t only(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

bool signal_take(int number, int64_t patience)
{
    sigset_t set = only(number);

    return sigtimedwait(&set, NULL, &(struct timespec){.tv_nsec = patience}) == number;
}

void signal_allow(int number)
{
    sigset_t set = only(number);

    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void signal_raise_by_default(int number)
{
    struct sigaction action;
    sigset_t set = only(number);
    sigset_t mask;
    bool can_be_caught = sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &action) == 0;

    /* Raised while it is blocked, it merges with one that is pending, and so can't stop us twice. */
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &set, &mask);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (can_be_caught)
        sigaction(number, &action, NULL);
}

bool signal_is_ignored(int number)
{
    struct sigaction action;

    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}
