/* A line of a program's output, and the search for phrases in it. Phrases are in lower case. */
#pragma once

#include "base/base.h"

enum {
    LONGEST_LINE = 4 * KIB,
    LONGEST_QUOTE = 200
};

struct line {
    int64_t number;
    int64_t place; /* its number before the text was wrapped */
    const char *text;
    char lower[LONGEST_LINE];
};

/* A row of a table of phrases. */
struct pair {
    const char *name;
    const char *phrases;
};

/* `text` is shorter than LONGEST_LINE. */
void prepare_line(struct line *line, const char *text, int64_t number, int64_t place);

/* Whether it has any of the phrases, which have | between them, and * for any text. */
bool says(const struct line *line, const char *phrases);

/* NULL unless the phrase is there with a digit after it. */
const char *number_after(const struct line *line, const char *phrase);

/* Of a size as PyTorch writes it; NAN if there is none. */
double bytes_after(const struct line *line, const char *phrase);
