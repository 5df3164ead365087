#pragma once

#include "model/json.h"

/* Prints the report for a person. Needs the arena. */
void print_table(const cJSON *report);
