/* Judges a logged failure's facts again. Needs the arena. */
#pragma once

#include "causes/diagnose.h"
#include "model/json.h"

/* Replaces a failure's causes with those of today's rules, unless a later `version` of cudiag wrote them.
 * If that changes the best cause, the old one's id stays as `logged_as`. */
void judge_again(cJSON *failure, const char *version);
