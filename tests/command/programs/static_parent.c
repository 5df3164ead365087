/* No hook sees this wait for its child. With SIGCHLD ignored, no zombie shows how the child ended either. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../checked_fork.h"

int main(int count, char **words)
{
    signal(SIGCHLD, SIG_IGN);
    if (count > 1 && checked_fork() == 0)
        execv(words[1], words + 1);
    wait(NULL);
    return 0;
}
