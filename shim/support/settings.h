/* The CUDIAG_ variables, and what we must know of the process before it changes. */
#pragma once

#include "host/settings.h"

#include <limits.h>

struct origin {
    int64_t time; /* by the real-time clock */
    bool has_stderr;
    uint64_t stderr_inode;
    char black_box[96]; /* empty unless under `cudiag run` */
    char directory[PATH_MAX];
    char library_path[64 * KIB]; /* the loader reads LD_LIBRARY_PATH once, so later changes count for nothing */
};

extern struct origin origin;

/* Fills in `origin`. Returns false under CUDIAG_DISABLE=1. */
bool settings_start(void);

/* Read at the first use, which is the first sign of CUDA, so that a script can still set them before its imports. */
const struct settings *settings(void);
void settings_after_fork(void);

/* Where the process began, and where CUDIAG_DIR wants its log. The second needs the arena. */
const char *starting_folder(void);
const char *log_folder(void);
