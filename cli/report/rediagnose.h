/* Diagnoses a logged failure's facts again. Needs the arena. */
#pragma once

#include "model/model.h"

/* Replaces a failure's causes with those of today's rules, unless a later `version` of cudiag wrote them. Returns
 * whether it did. */
bool rediagnose(struct failure_record *failure, const char *version);

/* The same. If the best cause changes, the old one's id stays as `logged_as`. */
struct logged_record rediagnose_logged(struct logged_record logged, const char *version);
