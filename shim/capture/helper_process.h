/* Work that may hang or crash is done by another process, which the program can't see and which we can give up on. */
#pragma once

#include "base/base.h"

enum errand_outcome {
    ERRAND_FAILED,
    ERRAND_DONE,
    ERRAND_TIMED_OUT
};

/* Runs this library as a program, which works on a copy of `data`. Unless it fails, that is copied back, even
 * if half done. */
enum errand_outcome errand_run(void *data, size_t size, int seconds);

/* The other side: calls `work` on the data, and exits. */
_Noreturn void errand_serve(void (*work)(void *data), size_t size);

/* False in the cudiag command, which has this code but no file of the library to run. */
bool errand_is_possible(void);
