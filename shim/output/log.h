/* This process's log. Call the functions that write, and those that say where, under `log_lock`, with the arena. */
#pragma once

#include "base/base.h"

/* False if another thread keeps the lock for seconds, as one does that writes to a file system that hangs. */
bool log_lock(void);
void log_unlock(void);

/* Writes the trace's lines that wait in the region. Returns whether none was lost. */
bool log_flush(void);

/* These write those first. The second goes on in a new file if this one is full. */
bool log_write(const char *record);
bool log_write_anywhere(const char *record);

/* The file's path, with what went wrong on the way to it, if anything did. */
const char *log_location(void);
bool log_has_trouble(void);

void log_after_fork(void);
