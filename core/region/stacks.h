/* From the id of a stack to its frames. The region may be in use, and may be damaged. */
#pragma once

#include "region/reader.h"

/* A stack has either Python frames or native ones. False, with `trace` untouched, if it is unknown or has been evicted.
 * Needs the arena, and no lock. */
bool describe_noted_stack(struct stack_trace *trace, const struct region_reader *reader, uint32_t id);
