/* The terminal and Slurm signal every process of a job, and the command must not get that twice. The kernel does not
 * say whom else a signal went to, so we keep processes that nobody would signal for their own sake, and ask them. */
#pragma once

#include "base/base.h"

/* Slurm signals a step's processes one by one. */
#define SPREAD_OF_A_BROADCAST (SECOND / 10)

enum observer_place {
    IN_OUR_GROUP,
    /* It has a group of its own and the command's arguments, so it gets what goes to each process or to `pkill -f`. */
    OUTSIDE_OUR_GROUP,
    OBSERVER_PLACES
};

/* Signals must be blocked by now. `command` is the end of our own command line, which the observers write over. */
void observers_start(char **command);
void observers_note_command(int pid);
void observers_dismiss(void);

/* Learns what they have been sent since they were last asked. */
void observers_ask(void);

bool observer_is_answering(enum observer_place place);

/* Whether this observer got the signal. Each time that it got it answers for one of ours. */
bool observer_claim(enum observer_place place, int signal);

/* Drops what they reported before this time, since we never got it ourselves. */
void observers_forget(int64_t before);

/* Until they are next asked, an observer continues us if it finds us stopped while the command is not. Returns
 * false if there is none to do so. */
bool observers_watch_stop(void);

bool is_observer(int pid);

/* For each child that has been waited for, since its pid may come to be another's. */
void observers_note_child(int pid);
