/* Keeps a report and another thread's dlclose out of each other's way. The loader's own lock won't do: its holder may
 * be waiting for the thread that reports. */
#pragma once

#include "base/base.h"

/* Around the program's dlclose. The first waits for those who have put off unloading, but for a second at most. */
void unloading_begin(void);
void unloading_end(void);

/* Around a short look into a library that the thread is not in. If the first returns false, one is being unloaded:
 * don't look, and don't call the second. */
bool unloading_put_off(void);
void unloading_allow(void);

void unloading_after_fork(void);
