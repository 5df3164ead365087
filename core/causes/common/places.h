/* Places in the program as lines of a message. */
#pragma once

#include "frameworks/frames.h"

/* "train.py:81 in forward: x = self.embed(ids)", with as much of that as is known. */
const char *place_text(const struct snapshot *snapshot, const struct source_place *place);

/* "train.py:81" */
const char *short_place_text(const struct snapshot *snapshot, const struct source_place *place);

/* As place_text, for the innermost frame that is the user's own; empty if nothing is known. */
const char *stack_text(const struct snapshot *snapshot, const struct stack_trace *stack);
const char *native_frame_text(const struct snapshot *snapshot, const struct native_frame *frame);
