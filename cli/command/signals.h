/* One signal at a time. */
#pragma once

#include "base/base.h"

/* Takes a blocked signal that is pending, or comes within `patience`, which is under a second. Returns whether it did.
 */
bool signal_take(int number, int64_t patience);

/* Unblocks it, with its default action. */
void signal_allow(int number);

/* Sends it to ourselves with its default action. If we live on, our mask and our action for it are as they were. */
void signal_raise_by_default(int number);

bool signal_is_ignored(int number);
