/* A shell sees only us, so we stop when the command does, and go on when it does. */
#pragma once

#include "base/base.h"

/* Before our pipes are closed. */
void job_start(void);

/* Stops us if the command has stopped, and returns once either has been continued. */
void job_follow(int command);

/* Whether the command has made a process group of its own while we lead ours. Without us it would have been that
 * leader and stayed where it was, so its new group is owed what ours gets: signals, and the terminal. */
bool job_has_left_group(int command);

void job_finish(int command);
