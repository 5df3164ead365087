/* Makes demands of a cuBLASLt matmul, with each value under the name that a message will give it. */
#pragma once

#include "checker/check.h"

struct names {
    char pointer[2], layout[6], type[11], order[12], rows[11], columns[11], leading[9], batch[12], stride[13];
};

extern const struct names matrix_names[MATRIX_COUNT];

struct named {
    const char *name;
    int64_t value;
};

/* It keeps the first demand that is not met. */
struct inquiry {
    const struct request *request;
    const struct product *product;
    const struct layout *layouts;
    bool is_heuristic;
    bool strict;
    bool found;
    struct objection *objection;
};

/* False only for the first demand that is not met, whose objection the caller may then add to. */
bool require(struct inquiry *inquiry, enum objection_kind kind, struct named argument, enum demand demand,
             struct named bound);
void require_valid(struct inquiry *inquiry, struct named argument, enum demand demand, struct named bound);

struct named number(int64_t value);
struct named argument_at(const struct inquiry *inquiry, const char *name, int position);
struct named pointer_of(const struct inquiry *inquiry, enum matrix matrix);

/* Its rows, or else its columns. */
struct named side_of(const struct inquiry *inquiry, enum matrix matrix, bool rows);
struct named leading_of(const struct inquiry *inquiry, enum matrix matrix);

struct inquiry inquiry_into(const struct request *request, bool strict, struct objection *objection);
