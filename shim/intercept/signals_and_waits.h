/* How a process ends is known only to whoever signals it or waits for it. Under `cudiag run` these hooks note that in
 * the black box. A signal that a process sends itself is its end under the bare preload too. They may run in a signal
 * handler, or in the child of a vfork. */
#pragma once

#include "intercept/thunk.h"

long on_raise(struct frame *frame);
long on_pthread_kill(struct frame *frame);
long on_kill(struct frame *frame);
long on_killpg(struct frame *frame);
long on_wait(struct frame *frame);
long on_waitpid(struct frame *frame);
long on_waitid(struct frame *frame);
