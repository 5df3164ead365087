/* The log file: JSON Lines, made only when there is something to say. Call these under `log_lock`, with the arena. */
#pragma once

#include "model/json.h"

/* False if another thread keeps the lock for seconds, as one does that writes to a file system that hangs. */
bool log_lock(void);
void log_unlock(void);

/* Makes it the log of another process, which has this first record, wanted this folder, and may have begun one. */
void log_adopt(const cJSON *process, const char *folder, const char *existing);

/* Its first record, the folder that is tried first, and its path, which is empty until there is a file. */
cJSON *log_process(void);
const char *log_folder(void);
const char *log_path(void);

/* Writes the trace's lines that wait in the region. Returns whether none was lost. */
bool log_flush(void);

/* Writes those first. Returns whether the whole line is in the file. */
bool log_write(const char *record);

/* For a diagnostic: if the file takes no more, the log goes on in a new one, in the next folder that has room. */
bool log_write_anywhere(const char *record);

/* The file's path, with what went wrong on the way to it, if anything did. */
const char *log_whereabouts(void);

/* What went wrong; empty if nothing did. */
const char *log_trouble(void);

void log_after_fork(void);
