#include "region/threads.h"

#include "base/system.h"
#include "region/calls.h"
#include "region/describe.h"

bool thread_is_in_call(const struct thread *thread)
{
    return thread->taken && thread->depth > 0 && open_call(thread, 0)->state == CALL_IN_FLIGHT;
}

bool thread_was_reporting(const struct thread *thread)
{
    return thread->reporting_severity && thread->depth > 0 && open_call(thread, 0)->state == CALL_RETURNED;
}

void describe_calls_in_flight(struct call_record_list *calls, const struct region_reader *reader,
                              const struct thread *thread)
{
    for (int depth = 0; depth < thread->depth && open_call(thread, depth)->state == CALL_IN_FLIGHT; depth++)
        describe_call(APPEND(call_record, *calls), reader, open_call(thread, depth), thread->id, false);
}

void describe_threads(struct thread_in_flight_list *threads, const struct region_reader *reader)
{
    const struct region *region = reader->region;

    for (const struct thread *thread = region->threads; thread < region->threads + region->threads_used; thread++) {
        if (!thread_is_in_call(thread))
            continue;

        struct thread_in_flight *described = APPEND(thread_in_flight, *threads);
        described->thread = thread->id;
        described->duration = clock_now(CLOCK_REALTIME) - open_call(thread, 0)->time;
        describe_calls_in_flight(&described->calls, reader, thread);
    }
}

static int prominence(const struct thread *thread)
{
    if (!thread_is_in_call(thread))
        return 0;
    return role_vouches_for_work(open_call(thread, thread->depth - 1)->meaning.role) ? 1 : 2;
}

static int64_t last_active(const struct thread *thread)
{
    return thread->calls[(thread->next_slot - 1) % CALL_RING].time;
}

const struct thread *foremost_thread(const struct region *region)
{
    const struct thread *best = NULL;

    for (const struct thread *thread = region->threads; thread < region->threads + region->threads_used; thread++) {
        if (!best || prominence(thread) > prominence(best) ||
            (prominence(thread) == prominence(best) && last_active(thread) > last_active(best)))
            best = thread;
    }
    return best;
}
