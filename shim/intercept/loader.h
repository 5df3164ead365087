/* What each thread has asked of the loader, and what the loader answered.
 *
 * dlopen searches the RUNPATH of whoever called it, so we only note the name and jump. Whether it failed we learn
 * later, from dlerror, whose text we then keep for the program. */
#pragma once

#include "base/base.h"

void loader_start(void);

/* A dlopen is about to start, or a dlsym has just failed. */
void loader_note(const char *name, int flags, bool is_lookup, uint64_t caller);

/* Takes whatever dlerror has to say, and acts on the outcome of the noted call. */
void loader_settle(void);

/* The same, but it asks dlerror only if the last load was of CUDA's, or by CUDA, and has brought no object. */
void loader_settle_at_end(void);

/* Drops what our own work has left for dlerror. */
void loader_discard_error(void);

/* None of those three calls dlerror while the thread is paused, or must be signal-safe. */
void loader_pause(bool pause);

void loader_after_fork(void);

/* The program is making a call that resets dlerror. */
void loader_begin_call(void);

/* What the program's dlerror returns. The text is ours, so that our own calls to the loader can't free it.
 * `error_number` gets what dlerror would set errno to, or 0. */
char *loader_error_for_program(int *error_number);

bool loader_is_binding_deep(void);
