/* Work that may hang or crash is done by another process, which the program can't see and which we can give up on. */
#pragma once

#include "base/base.h"

enum helper_outcome {
    HELPER_FAILED,
    HELPER_DONE,
    HELPER_TIMED_OUT
};

/* The loader runs libcudiag.so as a program. Both paths are absolute. */
struct helper_program {
    const char *loader;
    const char *library;
    const char *library_path; /* LD_LIBRARY_PATH as this process's loader read it */
};

/* Runs the program, which works on a copy of `data`. Unless it fails, that is copied back, even
 * if half done. */
enum helper_outcome helper_run(const struct helper_program *program, void *data, size_t size, int seconds);

/* The other side: calls `work` on the data, and exits. */
_Noreturn void helper_serve(void (*work)(void *data), size_t size);
