/* What a verb of the command gives, and what it may use. */
#pragma once

#include "base/base.h"
#include "command/output.h"

#include <getopt.h>

enum exit_code {
    EXIT_FINE,
    EXIT_TROUBLE,
    EXIT_USAGE
};

struct verb {
    const char *help; /* whole lines; `make reference` copies them into the manual */
    /* `argv[0]` is the verb's name. No arena is open yet. */
    int (*main)(int count, char **argv);
};

/* Returns the command's exit code. */
int verb_run(const struct verb *verb, int count, char **argv);
void print_verb_help(const struct verb *verb);

enum option_order {
    OPTIONS_ANYWHERE,
    OPTIONS_FIRST /* what follows the first other word belongs to another command */
};

/* getopt_long over long options, which ends the program at --help and at a mistake. -1 after the last option. */
int next_option(int count, char **argv, const struct option *options, enum option_order order);

/* For a verb that has no options. */
void take_no_options(int count, char **argv);

/* Complains, points to --help, and ends the program. */
PRINTF(1) _Noreturn void usage_error(const char *format, ...);
