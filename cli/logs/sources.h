/* Which process wrote a record, in a file where several logs are joined or interleaved. */
#pragma once

#include "logs/prefix.h"
#include "logs/reader.h"

/* Starts as zeros. */
struct sources {
    void *by_key;
    struct source *latest; /* that had a header */
    size_t process_count;
    bool has_stable_prefixes; /* a record came under exactly the prefix of its header */
    int64_t guessed_line;     /* the first whose prefix matched no header */
};

/* A header starts a process. The records of one that `is_readable` denies are dropped. */
void sources_add_header(struct sources *sources, const struct prefix *prefix, struct log_record *header,
                        bool is_readable);

/* Sets the record's process. Returns false if it has none. Warns of whatever it can't be sure of. */
bool sources_assign(struct sources *sources, const struct prefix *prefix, struct log_record *record);

/* Gives the warnings that need the whole file, and frees the rest. */
void sources_finish(struct sources *sources, struct input_file *file);
