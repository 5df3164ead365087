/* One framework's checks: the child that makes them, and what its parent makes of that. */
#pragma once

#include "doctor/problems.h"

struct plan {
    struct python python;
    struct target target;
    int seconds; /* for each child */
};

/* The word after `doctor` that makes this process the child. */
#define AS_CHILD "--as-child"

int checkup_as_child(int count, char **argv);

/* An item of the report's `frameworks`, which docs/doctor.md describes. */
struct checkup {
    const struct installation *installation;
    struct string_list passed;
    struct string_list left_out;
    struct failure_record_list problems;
    struct snapshot facts; /* the child's latest; not present if it gave none */
};

struct checkups {
    struct checkup items[MOST_INSTALLATIONS];
    int count;
};

/* Needs the arena. */
void run_checkup(struct checkup *checkup, const struct plan *plan, const struct installation *installation,
                 bool is_alone);
