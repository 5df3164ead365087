/* What a program's output says of where it ran. */
#pragma once

#include "explain/line.h"

enum {
    MOST_MENTIONS = 8
};

struct mentions {
    int count;
    char texts[MOST_MENTIONS][LONGEST_QUOTE];
};

struct setting {
    struct mentions frameworks;
    struct mentions versions;
    struct mentions paths;
};

void read_setting(struct setting *setting, const struct line *line);
