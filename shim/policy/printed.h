/* What this process has printed, and from that what a further failure adds. Call these under the report's lock. */
#pragma once

#include "capture/incident.h"

/* What tells one diagnostic from another. */
struct diagnostic {
    bool is_error;
    int64_t time;
    uint64_t epoch;
    int thread;
    enum function function;
    bool is_speculative; /* nothing is known to have failed */
    bool is_incidental;  /* a probe or a clean-up, which also fail on the way out of a program */
    bool is_lasting;     /* it leaves a state in which other calls fail too */
    bool is_creation;    /* of a handle */
    bool is_fault;
    char cause[32];
    uint64_t summary_hash;
    uint64_t place_hash;
    const char *headline; /* in the arena */
    const char *origin;   /* likewise: the lines that the reminder repeats */
};

enum novelty {
    ONLY_COUNTED,
    LOGGED, /* and named in the reminder */
    PRINTED
};

/* For a failure that has just happened: one cause is printed once. */
enum novelty novelty_now(const struct diagnostic *diagnostic);

/* For the last failure of a program that is failing: whatever was printed before, this one may be why. */
enum novelty novelty_at_end(const struct diagnostic *diagnostic);

/* Whether the program had got over the diagnostics before it. */
bool comes_after_recovery(const struct diagnostic *diagnostic);

void printed_add(const struct diagnostic *diagnostic, enum novelty novelty);
void printed_forget(void);

/* The headlines to repeat after the program's own last output. */
struct reminder {
    char above[1 * KIB];      /* of the diagnostic that most likely ended it; empty if there is nothing to repeat */
    char origin[2 * KIB];     /* its lines that say where */
    char also[1 * KIB];       /* of another, from the same moment */
    int64_t seconds_survived; /* its age, if the program has long gone on using the GPU; or else 0 */
};

/* Each is given once. */
struct reminder printed_take_reminder(void);
