/* The variables that a log may hold. */
#pragma once

#include "model/model.h"

/* The driver reads its variables as it starts, and a notebook often sets them too late. */
struct driver_variables {
    _Atomic bool is_complete;
    size_t size;
    char bytes[4 * KIB];
};

void save_driver_variables(struct driver_variables *saved);

/* `at_driver_start` is NULL until the driver has started. */
void describe_variables(struct named_string_list *variables, const struct driver_variables *at_driver_start);
