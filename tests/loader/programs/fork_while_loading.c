/* Forks while libraries/churn.c keeps the loader busy. Each child looks up the probe and calls it. */
#include <sys/wait.h>
#include <unistd.h>

#include "../../checked_fork.h"
#include "api.h"
#include "require.h"

enum {
    CHILDREN = 100,
    SECONDS_TO_CALL_IT_A_HANG = 10
};

int main(void)
{
    void *library = load("libcublas.so.12");

    for (int count = 0; count < CHILDREN; count++) {
        int status;

        if (checked_fork() == 0) {
            alarm(SECONDS_TO_CALL_IT_A_HANG);
            probe_function *probe = find(library, PROBE_NAME);
            _exit(probe(HANDLE, count));
        }
        if (wait(&status) < 0 || status != 0) {
            fprintf(stderr, "child %d ended with wait status %#x\n", count, status);
            return EXIT_FAILURE;
        }
    }
    return 0;
}
