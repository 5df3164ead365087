/* The black box: one sparse file in memory that `cudiag run` holds, with a region for each process under it. It has no
 * name, so nothing is left behind however the job ends, and a full /dev/shm can't hurt a program that writes to it. */
#pragma once

#include "region/layout.h"

#define BLACK_BOX_NAME "cudiag-run"

/* Its value is the black box's path under /proc, a colon, and the token. */
#define BLACK_BOX_VARIABLE "CUDIAG_BLACK_BOX"

enum {
    BLACK_BOX_SLOTS = 1024
};

/* Whoever signals or waits for a process notes it here, since only they know. */
struct slot {
    _Atomic int pid;               /* 0 while it is free */
    _Atomic int fatal_signal;      /* or BLACK_BOX_EXITED */
    _Atomic uint64_t signals_sent; /* by other processes of the job, as signal_bit gives them */
};

enum {
    BLACK_BOX_EXITED = -1
};

struct black_box {
    char token[40];
    uint64_t region_size;
    uint64_t pid_namespace;
    int command;            /* its pid */
    struct slot supervisor; /* `cudiag run` itself, which a job that signals its whole group reaches too */
    struct slot slots[BLACK_BOX_SLOTS];
};

static inline uint64_t signal_bit(int signal)
{
    return signal > 0 && signal <= 64 ? (uint64_t)1 << (signal - 1) : 0;
}

static inline int64_t black_box_offset(int slot)
{
    return MIB + slot * ((int64_t)sizeof(struct region) / MIB + 1) * MIB;
}

/* The inode that stands for this process's namespace of pids; 0 if there is none. */
uint64_t black_box_pid_namespace(void);
