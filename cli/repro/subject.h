/* The call to be made again. It holds numbers and names from our own tables, and none of the log's text, so that
 * nothing in a log can become code. */
#pragma once

#include "checker/check.h"
#include "model/model.h"

enum {
    MOST_MODES = 4
};

/* A call such as cublasSetMathMode that was made on the handle. */
struct mode {
    enum function setter;
    const char *value;
};

struct subject {
    struct request request;
    struct signature signature;
    const char *types[MOST_PARAMETERS]; /* as the tables name them: const_float_ptr, cublasHandle_t */
    int status;
    bool has_stream;
    int mode_count;
    struct mode modes[MOST_MODES];
    const char *version; /* of the library; both are numbers and dots, or empty */
    const char *driver;
};

/* Returns NULL, or why no program can be written. Needs the arena. */
const char *read_subject(struct subject *subject, const struct failure_record *failure);
