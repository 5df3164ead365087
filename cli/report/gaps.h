/* What the report could not take into account. */
#pragma once

#include "logs/files.h"
#include "model/json.h"

/* Adds `incomplete`, `warnings` and `unread` to a report that describes its job already. */
void describe_gaps(cJSON *report, const struct log_files *files);
