/* Gives each signal that we get to the process that would have got it without us. All signals must be blocked. */
#pragma once

#include "base/base.h"

/* Passes on what has come so far. The command must still have every signal blocked. */
void relay_start(int command);

/* Waits for a signal, at most for `patience`, and passes on those that are due. Returns whether any came. */
bool relay_step(int64_t patience);

/* Whether no signal is waiting to be passed on. */
bool relay_is_idle(void);

/* Once the command has been waited for: notes the last signals, and passes on those that were for our parent. */
void relay_finish(int64_t patience);
