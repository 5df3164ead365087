/* Streams the records of a log, in whatever state people have left it. docs/report.md says what it puts up with. */
#pragma once

#include "logs/files.h"
#include "model/model.h"

struct log_record {
    struct input_file *file;
    int64_t line;
    /* Which of the file's processes wrote it, counted from 0 as they appear. The first record of each is its
     * `process`, unless the file has none, as a copy of stderr under CUDIAG_STDERR=json has not. */
    size_t process;
    const char *prefix; /* what a launcher put before each of its lines */
    int64_t rank;       /* that the prefix gives, or UNKNOWN */
    enum record_type type;
    const char *text; /* with no NUL after it */
    size_t length;
};

typedef void record_visitor(const struct log_record *record, void *context);

/* Visits the records of the types that this version knows. Whatever else it can't read, or finds to be missing, is
 * among the file's warnings, once even if the file is read twice. */
void read_log(struct input_file *file, record_visitor *visit, void *context);

/* False, after a warning, for a record that is not JSON after all; its type is then unknown. Needs the arena. */
bool parse_record(const struct log_record *record, struct any_record *parsed);

/* When it was written, or 0 if it does not say. */
int64_t time_of(const struct any_record *record);
