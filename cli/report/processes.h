/* The first reading of the logs, which keeps a few hundred bytes for each process. */
#pragma once

#include "logs/files.h"

/* How good a claim a failure has to be the one that began it all; the best first. Times only break ties. */
enum standing {
    OWN_CAUSE,   /* an error with a named cause, or a crash */
    HELD_CAUSE,  /* a warning with a named cause, in a process that then failed */
    UNEXPLAINED, /* an error with no named cause */
    DIED,        /* by SIGKILL, SIGABRT or an unknown signal, which may be a cause or a consequence */
    DOUBTFUL,    /* an error that the process outlived, or an unexplained warning before it failed */
    STOPPED,     /* by a launcher or the scheduler */
    PEER_FAILED,
    WARNED,
    NO_FAILURE
};

/* Texts are shared, so that equal ones are the same pointer, and never NULL. Unknown numbers are JSON_UNKNOWN. */
struct process {
    struct log_file *file;
    size_t place; /* among the file's processes */
    const char *version;
    const char *job;
    const char *array_task;
    const char *step;
    const char *host;
    const char *prefix; /* of its lines, if it has no header to name it */
    int64_t restart;
    int64_t launch; /* tells runs apart where there is no job */
    int64_t pid;
    int64_t rank;
    int64_t ranks;
    double began;  /* when its log did */
    double latest; /* its last failure, or the end of its trace */
    int failures;
    struct {
        enum standing standing;
        int index; /* among its failures */
        double time;
        const char *cause;
        const char *signal;
        const char *headline;
    } failure; /* the one that matters most */
    const char *system_traits;
    const char *traits;
    int64_t free_bytes;
    int64_t neighbour_bytes;
};

struct processes {
    struct process *items;
    size_t count;
};

struct processes survey(struct log_files *files);
