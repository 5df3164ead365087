/* The beginning and the end of a process's use of CUDA. */
#pragma once

#include "capture/snapshot.h"

/* The first sign of CUDA in this process. Until then we read no settings and register no handler. */
void notice_cuda(void);
bool has_noticed_cuda(void);

/* The program has started the driver, in this call. This needs the guard. */
void notice_driver_start(struct thread *thread, const struct call *call);

/* These may be called in a signal's handler, or in the child of a vfork. */
void notice_end(struct ending ending);
void notice_own_signal(int signal);
void notice_exec(void);

/* After a dlclose. */
void notice_unloading(void);
