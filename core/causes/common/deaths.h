/* What crash and killed share. The process died on a signal, and `cudiag run` has read its black box. */
#pragma once

#include "causes/common/cause.h"

/* Adds the calls that each thread was in. */
/* The last outermost call that returned a status, or NULL. */
const struct call_record *last_finished_call(const struct snapshot *snapshot);

void list_threads(struct diagnosis *diagnosis, const struct snapshot *snapshot);
