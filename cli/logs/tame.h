/* Makes a record from any source safe to work with. Needs the arena. */
#pragma once

#include "model/json.h"

/* Cuts texts and lists to sizes that no real log reaches, and mends what is not UTF-8. Returns `record`. */
cJSON *tame(cJSON *record);

/* 0 for a time that is missing or absurd. */
double time_of(const cJSON *record);

void set_text(cJSON *item, const char *text);
