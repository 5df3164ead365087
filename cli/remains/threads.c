#include "remains/threads.h"

#include "base/arena.h"
#include "base/system.h"
#include "capture/calls.h"
#include "track/history.h"

bool thread_is_in_call(const struct thread *thread)
{
    return thread->taken && thread->depth > 0 && open_call(thread, 0)->state == CALL_IN_FLIGHT;
}

cJSON *describe_calls_in_flight(const struct thread *thread)
{
    cJSON *calls = cJSON_CreateArray();

    for (int depth = 0; depth < thread->depth && open_call(thread, depth)->state == CALL_IN_FLIGHT; depth++)
        json_append(calls, describe_call(cJSON_CreateObject(), open_call(thread, depth), thread->id, false));
    return calls;
}

cJSON *describe_threads(void)
{
    cJSON *threads = cJSON_CreateArray();

    for (const struct thread *thread = region->threads; thread < region->threads + region->threads_used; thread++) {
        if (!thread_is_in_call(thread))
            continue;

        cJSON *described = json_append(threads, cJSON_CreateObject());
        json_add_integer(described, "thread", thread->id);
        json_add_seconds(described, "seconds", clock_now(CLOCK_REALTIME) - open_call(thread, 0)->time);
        json_add(described, "calls", describe_calls_in_flight(thread));
    }
    return threads;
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

const struct thread *foremost_thread(void)
{
    const struct thread *best = NULL;

    for (const struct thread *thread = region->threads; thread < region->threads + region->threads_used; thread++) {
        if (!best || prominence(thread) > prominence(best) ||
            (prominence(thread) == prominence(best) && last_active(thread) > last_active(best)))
            best = thread;
    }
    return best;
}

cJSON *describe_last_calls(const struct thread *thread, int most)
{
    struct call *calls = arena_allocate(most * sizeof *calls);

    return describe_history(calls, calls && thread ? history_copy(thread, calls, most) : 0, thread ? thread->id : 0);
}
