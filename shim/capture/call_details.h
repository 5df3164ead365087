/* The facts about a call that the program's next calls would change. */
#pragma once

#include "model/model.h"
#include "region/layout.h"

/* Adds to describe_call_details what the driver and the library say, and the binary that would not load. What takes
 * system calls or a search of the ledger is left out unless `thorough`. */
void capture_call_details(struct call_details *details, const struct thread *thread, const struct call *call,
                          bool thorough);
