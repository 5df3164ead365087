/* Whether the driver has started, and which context and device a thread is using. */
#pragma once

#include "track/objects.h"
#include "track/region.h"

struct driver_start {
    _Atomic bool done;         /* cuInit has succeeded in this process */
    _Atomic int ancestor;      /* the process in which it did so before a fork, or 0 */
    _Atomic uint16_t function; /* the outermost call that started it */
};

extern struct driver_start driver_start;

/* Whoever then finds `done` set finds the other members set too. */
void context_note_driver_start(enum function started_by);
void context_after_fork(void);

/* libcuda's function of that name, or NULL. `known` keeps that for the next time. */
void *driver_function(void *_Atomic *known, const char *name);

/* A library learns this from getters that are no longer watched, so its failure has nothing inside to show it. */
bool driver_has_shut_down(void);

/* Brings the thread's `context` and `device` up to date. It asks the driver only after a switch of context. */
void context_refresh(struct thread *thread);

/* Notes that an allocation or a launch succeeded, so that failures deferred until now count as survived. */
static inline void context_note_progress(struct thread *thread, int device)
{
    if (device >= 0)
        thread->progress_epoch[device] = region->epoch;
}

/* Whether any thread has made progress since `epoch` on `device`, or on any for NO_DEVICE. */
bool progress_since(uint64_t epoch, int device);
bool any_success_since(uint64_t epoch);
