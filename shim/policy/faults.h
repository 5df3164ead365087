/* A fault on the GPU makes every later call fail, until its context is destroyed. It is reported once. */
#pragma once

#include "track/region.h"

/* For a call that has met a fault: whether it is the first to. `call` is NULL if only a core dump shows the fault. */
bool is_new_fault(const struct thread *thread, const struct call *call);

/* The call has destroyed or reset a context, and with it any fault that it had. This needs no guard. */
void faults_forget(const struct thread *thread, const struct call *call);

void faults_after_fork(void);
