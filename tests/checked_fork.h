/* A fork that fails returns -1, which means every process to kill and any child to waitpid. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline pid_t checked_fork(void)
{
    pid_t child = fork();

    if (child < 0) {
        perror("fork");
        _exit(EXIT_FAILURE);
    }
    return child;
}
