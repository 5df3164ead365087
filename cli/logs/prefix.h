/* What a launcher or a log collector puts before each line of a process: srun --label, mpirun --tag-output, torchrun,
 * pdsh, kubectl --prefix, docker compose and the like. */
#pragma once

#include "base/base.h"

enum {
    LONGEST_PREFIX = 256
};

struct prefix {
    char key[LONGEST_PREFIX]; /* its words, less the times and the like that change from one line to the next */
    int64_t rank;             /* that it gives the process, or UNKNOWN */
};

/* Moves `*line` past a label of srun's, such as " 7: ", and returns that; or else returns UNKNOWN. */
int64_t take_label(char **line);

/* `text` is what stands between the label, if there is one, and the record at `end`. */
void parse_prefix(struct prefix *prefix, int64_t label, const char *text, const char *end);
