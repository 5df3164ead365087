/* CUDIAG_PINPOINT: the driver writes a small core dump at a fault, and we read the guilty kernel from it. */
#pragma once

#include "model/model.h"

/* Once the driver has started, and before it makes a context. Needs the arena. */
void pinpoint_arm(void);

/* The program is about to choose its own settings, and must find the defaults. */
void pinpoint_disarm(void);

/* Hazard: a driver that has written a dump and may not abort can let the kernel run on, and then reports no fault at
 * all. The first says whether there has been one; the second gives the status that the program is owed, and needs the
 * arena. */
bool pinpoint_has_seen_fault(void);
int pinpoint_fault(void);

/* Adds `faulting_kernel`, or else the reason to `missing`, and removes the dump. Does nothing unless it was asked for.
 */
void describe_faulting_kernel(struct snapshot *snapshot);

/* The folder stays until now, since there may be another fault after a reset. */
void pinpoint_end(void);

/* The context has gone, and a new one owes nothing. */
void pinpoint_forget_fault(void);
