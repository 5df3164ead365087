/* CUDIAG_PINPOINT: has the driver make a small core dump at a fault, for gpu_dump.h to take.
 *
 * Hazard: this can't be the default. If a profiler such as torch.profiler attaches to a context that is armed, a later
 * fault hangs the process for ever, and a context can't be disarmed. */
#pragma once

/* Decides, once the driver has started and before it makes a context. Needs the arena. */
void dump_arm(void);

/* The program is about to choose its own settings, and must find the defaults. */
void dump_disarm(void);

/* Why the dump is not armed, for the log; NULL if it is. */
const char *dump_unarmed_reason(void);
