#include "track/history.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "track/own_thread.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum {
    LAST_KEY_WITHOUT_MALLOC = 31
};

THREAD_LOCAL struct thread *this_thread;

static pthread_key_t thread_end;
static bool has_thread_end;

static bool is_in_region(const struct thread *thread)
{
    return region && (uintptr_t)thread - (uintptr_t)region < sizeof *region;
}

/* The launches stay behind: their kernels may still be running. */
static void leave_record(void *unused)
{
    struct thread *thread = this_thread;

    (void)unused;
    this_thread = NULL;
    if (is_in_region(thread))
        thread->taken = false;
    else
        pages_unmap(thread, sizeof *thread);
    own_threads_remove_user();
}

static void follow_to_its_end(void)
{
    own_threads_add_user();
    if (has_thread_end)
        pthread_setspecific(thread_end, &thread_end);
}

/* Hazard: the C library of a dlmopen namespace numbers its keys from 0 too, and shares each thread's values. */
void history_start(void)
{
    pthread_key_t lower[LAST_KEY_WITHOUT_MALLOC];
    size_t count = 0;

    while ((has_thread_end = pthread_key_create(&thread_end, leave_record) == 0) &&
           thread_end < LAST_KEY_WITHOUT_MALLOC)
        lower[count++] = thread_end;
    while (count > 0)
        pthread_key_delete(lower[--count]);
    follow_to_its_end();
}

void history_after_fork(void)
{
    this_thread = NULL;
    own_threads_after_fork();
    follow_to_its_end();
}

static struct thread *take_record(void)
{
    for (uint32_t i = 0; i < MOST_THREADS; i++) {
        if (atomic_exchange(&region->threads[i].taken, true))
            continue;
        if (region_lock()) {
            if (region->threads_used <= i)
                region->threads_used = i + 1;
            region_unlock();
        }
        return &region->threads[i];
    }
    /* Such a thread's failures are explained as well, but other threads can't see its launches. */
    return pages_map(sizeof(struct thread));
}

struct thread *history_join(void)
{
    struct thread *thread = this_thread;

    if (thread || !region_open() || !(thread = take_record()))
        return thread;
    for (size_t i = 0; i < ring_used(thread->next_slot, CALL_RING); i++)
        thread->calls[i].state = CALL_EMPTY;
    thread->id = thread_id();
    thread->depth = 0;
    thread->getter_count = 0;
    thread->last_runtime_status = cudaSuccess;
    thread->context_known = false;
    thread->device = NO_DEVICE;
    thread->copy_back = (struct copy_back){0};
    /* This is within no turn, so the first launch takes one. */
    thread->launch_order = LAUNCHES_PER_TURN;
    if (thread->cudnn_text_call)
        thread->cudnn_text[0] = '\0';
    follow_to_its_end();
    return this_thread = thread;
}

void history_abandon(struct thread *thread)
{
    if (thread->getter_count > 0)
        thread->getter_count--;
    else if (thread->depth > 0)
        thread->calls[thread->open[--thread->depth].slot].state = CALL_ABANDONED;
}

/* Hazard: longjmp leaves calls open. An open call's frame lies above those of the calls inside it. */
static bool make_room(struct thread *thread, uint64_t frame)
{
    while (thread->depth > 0 && thread->open[thread->depth - 1].frame <= frame)
        history_abandon(thread);
    return thread->depth < MOST_DEPTH;
}

void history_open_getters(struct thread *thread, uint64_t frame)
{
    int count = thread->getter_count;

    thread->getter_count = 0;
    for (const struct getter *getter = thread->getters; getter < thread->getters + count; getter++) {
        if (getter->frame <= frame || !make_room(thread, getter->frame))
            continue;

        struct call *call = history_open_tidy(thread, getter->frame);
        history_note_time(thread, call);
        call->return_address = call->caller = getter->return_address;
        call->callee = 0;
        call->function = getter->function;
        call->meaning = getter->meaning;
        memcpy(call->words, getter->words, sizeof getter->words);
        history_publish(thread, call);
    }
}

struct call *history_find_getter(struct thread *thread, uint64_t frame)
{
    history_open_getters(thread, frame - 1);
    for (int depth = 0; depth < thread->depth; depth++) {
        if (thread->open[depth].frame == frame)
            return &thread->calls[thread->open[depth].slot];
    }
    return NULL;
}

bool history_tidy(struct thread *thread, uint64_t frame)
{
    history_open_getters(thread, frame);
    return make_room(thread, frame);
}

struct call *history_open(struct thread *thread, uint64_t frame)
{
    if (!history_is_tidy(thread, frame) && !history_tidy(thread, frame))
        return NULL;

    struct call *call = history_open_tidy(thread, frame);
    history_note_time(thread, call);
    return call;
}

void history_close(struct thread *thread, struct call *call)
{
    enum role role = call->meaning.role;
    bool dull = role_is_kept_only_on_failure(role) || role == ROLE_POLLS || role == ROLE_GIVES_PROCEDURE ||
                role == ROLE_REGISTERS_CODE || role == ROLE_REGISTERS_KERNEL;

    thread->depth = call->depth;
    if (dull && ((int)call->result[0] == 0 || call_status(call) == 0) &&
        call == &thread->calls[(thread->next_slot - 1) % CALL_RING]) {
        call->state = CALL_EMPTY;
        thread->next_slot--;
    }
}

/* The first failures say most, but a late one that differs may be the one that mattered, so it takes the last place. */
void history_keep_inside(struct thread *thread, const struct call *call)
{
    for (int i = 0; i < thread->inside_count; i++) {
        if (thread->inside[i].function == call->function && call_status(&thread->inside[i]) == call_status(call))
            return;
    }
    if (thread->inside_count < MOST_INSIDE)
        thread->inside_count++;
    ring_write(&thread->inside[thread->inside_count - 1], call, sizeof *call, call->sequence);
}

void history_mark(struct thread *thread, const char *text)
{
    struct call *call = &thread->calls[history_take_slot(thread)];

    ring_begin_write(call);
    call->state = CALL_MARK;
    call->depth = (uint8_t)thread->depth;
    call->time = clock_now(CLOCK_REALTIME);
    text_copy(call->mark, sizeof call->mark, text);
    history_publish(thread, call);
    if (region_lock()) {
        uint64_t stamp = region->mark_stamp + 1;

        ring_begin_write(&region->mark_stamp);
        text_copy(region->mark, sizeof region->mark, text);
        ring_publish(&region->mark_stamp, stamp);
        region_unlock();
    }
}
