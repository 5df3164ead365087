/* This process's part in the black box of `cudiag run`. */
#pragma once

#include "region/black_box.h"

/* A descriptor, and where this process's region lies in the file; -1 if there is no black box, or no room in it. */
int black_box_take_slot(int64_t *offset);

/* `target` is as kill takes it. These may be called from a signal handler. */
int black_box_intended_target(int target);
void black_box_note_signal(int target, int signal);
void black_box_note_end(int pid, int fatal_signal);
