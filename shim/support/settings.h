/* The CUDIAG_ variables, and what we must know of the process before it changes. */
#pragma once

#include "base/base.h"

#include <limits.h>

enum stderr_style {
    STDERR_TEXT,
    STDERR_JSON,
    STDERR_OFF
};

struct settings {
    bool tell_all;
    bool check;
    bool pinpoint;
    enum stderr_style stderr_style;
    int64_t trace_limit;
    char trace[4 * KIB]; /* globs; empty for no trace */
    char directory[PATH_MAX];
    char complaints[1 * KIB]; /* a line for each value that was not understood */
};

struct origin {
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

bool is_trace_setting(const char *value);
