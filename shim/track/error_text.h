/* The error text of the driver and the libraries. */
#pragma once

#include "track/region.h"

/* Takes the pieces in which the driver prints a kernel's assertion, and keeps the first whole one. */
void error_text_add_driver_print(const char *piece);

/* Takes a line of the driver's log. The driver may be holding any lock, so this takes none. */
void error_text_add_driver_log(const char *text, size_t length);

/* NCCL never clears its last error, so this notes what it was before an outermost call. */
void error_text_note_nccl_before(struct thread *thread, struct call *call);

/* cuDNN forgets its last error once asked. The first takes it after a failure, and the second hands it to the program
 * when that asks in its turn. */
void error_text_take_from_cudnn(struct thread *thread, struct call *call);
void error_text_hand_back(struct thread *thread, const struct call *call);

/* What the library has to say about an outermost call that has just failed; empty if nothing. Needs the arena. */
const char *error_text_about(const struct thread *thread, const struct call *call);
