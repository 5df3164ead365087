/* The facts about one call that the program's next calls would change: its handle, stream and operands, the launch
 * or the binary that failed in it, and what the driver and the library said. */
#pragma once

#include "model/json.h"
#include "track/region.h"

/* Adds them to `facts`. What takes system calls or a search of the ledger is left out unless `thorough`. */
void describe_particulars(cJSON *facts, const struct thread *thread, const struct call *call, bool thorough);
