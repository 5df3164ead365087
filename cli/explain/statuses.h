/* Every library's statuses, by name and by number. */
#pragma once

#include "command/spelling.h"
#include "cuda/api.h"

struct status {
    const char *name;
    enum enum_id enumeration;
    int value;
};

/* Each returns NULL if there is none. A library is a word such as "cublas". Neither minds the case of letters. */
const struct status *status_named(const char *name);
const struct status *status_numbered(const char *library, long value);

/* As `status_numbered` takes it. */
const char *status_library(const struct status *status);
bool is_status_library(const char *word);

/* Whether its name matches, or the driver's name for a status of the runtime. */
bool status_matches(const struct status *status, const char *patterns);

void suggest_status(struct suggestion *suggestion);
void suggest_library(struct suggestion *suggestion);
