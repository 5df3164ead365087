/* What each routine of cuBLAS and cuSOLVER asks of its arguments. routines.c gives the notation. */
#pragma once

#include "cuda/api.h"

struct routine {
    char names[64];
    char operands[112];
    char demands[112];
};

enum {
    LONGEST_STEM = 48
};

/* A function's name without its library, _v2, _64 or _bufferSize; empty for another library's. */
void routine_stem(enum function function, char stem[LONGEST_STEM]);

/* NULL if there is no row for it. */
const struct routine *routine_find(enum library library, const char *stem);
