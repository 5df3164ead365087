/* Each thread's recent calls: raw words in a ring, with no lock, allocation or system call. */
#pragma once

#include "region/calls.h"
#include "region/ring.h"
#include "track/clock.h"
#include "track/region.h"

/* NULL before this thread's first CUDA call. */
extern THREAD_LOCAL struct thread *this_thread;

void history_start(void);
void history_after_fork(void);

/* Gives this thread a record, and the process its region. NULL if there is no memory for them. */
struct thread *history_join(void);

/* Gives a record to each getter that is in flight above `frame`. The second also finds the one whose frame that is. */
void history_open_getters(struct thread *thread, uint64_t frame);
struct call *history_find_getter(struct thread *thread, uint64_t frame);

/* Does the first of those, and drops the calls that were left by longjmp. Says whether there is room for another. */
bool history_tidy(struct thread *thread, uint64_t frame);

/* A slot with its time, for a call whose frame is at `frame`; NULL if calls are nested too deep. */
struct call *history_open(struct thread *thread, uint64_t frame);

void history_close(struct thread *thread, struct call *call);

/* An exception or a cancellation is leaving the innermost call. */
void history_abandon(struct thread *thread);

void history_keep_inside(struct thread *thread, const struct call *call);
void history_mark(struct thread *thread, const char *text);

/* A call may have thousands inside it, so the ring steps over those that are still open. By the time that it comes
 * round to a slot, the program's own work has pushed that out of the cache. */
ALWAYS_INLINE uint32_t history_take_slot(struct thread *thread)
{
    uint32_t slot = thread->next_slot++ % CALL_RING;

    while (RARELY(thread->calls[slot].state == CALL_IN_FLIGHT))
        slot = thread->next_slot++ % CALL_RING;

    const struct call *next = &thread->calls[(slot + 1) % CALL_RING];
    __builtin_prefetch(next, 1);
    __builtin_prefetch(&next->state, 1);
    __builtin_prefetch(&next->words[INTEGER_REGISTERS - 1], 1);
    return slot;
}

ALWAYS_INLINE bool history_is_tidy(const struct thread *thread, uint64_t frame)
{
    if (RARELY(thread->getter_count != 0))
        return false;
    return thread->depth == 0 || !RARELY(thread->depth >= MOST_DEPTH || thread->open[thread->depth - 1].frame <= frame);
}

/* A slot for a call whose frame is at `frame`, in a history that is tidy for it. It has yet to get its time. */
ALWAYS_INLINE struct call *history_open_tidy(struct thread *thread, uint64_t frame)
{
    int depth = thread->depth;
    uint32_t slot = history_take_slot(thread);
    struct call *call = &thread->calls[slot];

    /* Or the compiler works out this address again at each use. */
    __asm__("" : "+r"(call));
    ring_begin_write(call);
    call->state = CALL_IN_FLIGHT;
    call->depth = (uint8_t)depth;
    call->output = 0;
    thread->open[depth].frame = frame;
    thread->open[depth].slot = slot;
    thread->depth = depth + 1;
    return call;
}

/* No reader sees a call until it has been filled in, and this has given it its sequence. */
ALWAYS_INLINE void history_publish(struct thread *thread, struct call *call)
{
    ring_publish(call, ++thread->sequence);
}

/* A reader that sees this state must see the result too. */
ALWAYS_INLINE void history_note_return(struct call *call)
{
    __atomic_store_n(&call->state, CALL_RETURNED, __ATOMIC_RELEASE);
}

/* The calls inside another are too many to read the clock for. */
ALWAYS_INLINE void history_note_time(struct thread *thread, struct call *call)
{
    call->epoch = region->epoch;
    if (call->depth > 0) {
        call->time = open_call(thread, 0)->time;
        return;
    }
    thread->inside_count = 0;
    thread->allocated = 0;
    thread->has_launched = false;
    call->time = clock_coarse();
}

/* The call has returned. It stays open, and so in the way of no other, until `history_close`. */
static inline void history_return(struct thread *thread, struct call *call)
{
    thread->getter_count = 0;
    while (thread->depth > call->depth + 1)
        history_abandon(thread);
    history_note_return(call);
}

/* What a starred operand points to. Only after a success: by then the library has followed the pointer itself. */
static inline uint64_t written_through(const struct call *call, int index)
{
    return operand(call, index) ? *(const uint64_t *)operand(call, index) : 0;
}
