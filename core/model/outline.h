/* Where a JSON object ends and what type of record it is, found without building it: most of a trace is never parsed.
 */
#pragma once

#include "model/model.h"

#define DEEPEST_NESTING 64
#define MOST_VALUES 200000

enum outline_shape {
    WHOLE,
    CUT_SHORT,
    TOO_DEEP,
    TOO_MANY_VALUES
};

struct outline {
    enum outline_shape shape;
    size_t length;  /* of a whole one */
    char type[32];  /* empty if it has none */
    int64_t format; /* 0 if it has none, and negative if it is no number */
};

/* `text` starts with a brace. */
struct outline outline_of(const char *text);

/* Where the next record starts, as we write one; or NULL. */
const char *find_record_start(const char *text);

/* Whether this is the start of a record, and ends before its type is given. */
bool is_cut_before_type(const char *text);

/* Whether a failure is quoted in it, as Docker's own files and most log collectors hold a line. */
bool quotes_failure(const char *text, size_t length);

bool mentions_facts(const char *text, size_t length);

/* Whether it has a member that marks it as ours: a program may print JSON of its own, with a type like one of ours. */
bool is_our_record(enum record_type type, const char *text, size_t length);
