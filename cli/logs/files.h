/* The logs that the words of a command line stand for. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct log_warning {
    int64_t line; /* 0 for the file as a whole */
    const char *reason;
};

struct input_file {
    const char *path; /* "-" is standard input */
    int64_t size;
    uid_t owner;
    bool is_guess;   /* found in a folder under another name, so it may be no log at all */
    bool is_skipped; /* listed only for its warning */
    bool is_read_twice;
    /* The reader's: */
    bool failed;
    bool may_lack_failure;
    struct log_warning *warnings;
    size_t warning_count;
    int copy; /* of a pipe, which can't be read twice; 0 if there is none */
};

struct input_files {
    struct input_file *items;
    size_t count;
    int64_t size;
    const char **subfolders;
    size_t subfolder_count;
    const char **folders; /* that were searched, by their real paths */
    size_t folder_count;
    bool failed;
};

/* Adds a file, or the logs directly in a folder. What can't be read is added too, with a warning. */
void add_logs(struct input_files *files, const char *path);

/* Once all are added, warns of their folders' subfolders that hold other logs, or can't be read. */
void warn_of_subfolders(struct input_files *files);

/* Whether only a log of ours would have this name, even after it was compressed or rotated. */
bool has_log_name(const char *path);

void free_logs(struct input_files *files);
