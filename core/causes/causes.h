/* What a rule writes its findings with. */
#pragma once

#include "causes/facts.h"
#include "causes/titles.h"

#define CERTAIN CONFIDENCE_CERTAIN
#define LIKELY CONFIDENCE_LIKELY
#define POSSIBLE CONFIDENCE_POSSIBLE

/* The `causes` of a record, best first. */
struct causes {
    cJSON *list;
};

struct cause;

PRINTF(4)
struct cause *add_cause(struct causes *causes, const char *id, enum confidence confidence, const char *summary, ...);

/* An empty label continues the line before. */
PRINTF(3) void add_evidence(struct cause *cause, const char *label, const char *text, ...);
PRINTF(2) void add_fix(struct cause *cause, const char *text, ...);

/* "", "probably " or "possibly ": a summary must have it. */
const char *hedge(enum confidence confidence);

bool is_explained(const struct causes *causes);
