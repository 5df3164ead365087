/* What /proc says of other processes. */
#pragma once

#include "base/base.h"

struct process_state {
    bool is_dead;
    bool is_zombie;  /* its parent has not yet waited for it */
    int parent;      /* 0 if it is not known */
    int status;      /* a zombie's, as waitpid will give it */
    bool is_stopped; /* by a signal, or by a debugger */
};

struct process_state process_state(int pid);

/* The number under which /proc has its memory and files: its own, unless its main thread has ended before the others.
 */
int living_thread_of(int pid);

/* The start of a small file, with a terminator; empty if it can't be read. */
const char *read_start(const char *path, char *buffer, size_t size);
