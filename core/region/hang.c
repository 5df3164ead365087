#include "region/hang.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "frameworks/frames.h"
#include "frameworks/kernels.h"
#include "region/calls.h"
#include "region/describe.h"
#include "region/fault.h"
#include "region/merge.h"
#include "region/snapshot.h"
#include "region/stacks.h"
#include "region/threads.h"

enum {
    MOST_THREADS_DESCRIBED = 16
};

/* The runtime's calls are known by the driver's inside them. Those are not seen after a late attach, so its launches
 * count too. */
bool call_may_submit(const struct call *call)
{
    enum role role = call->meaning.role;

    return call->state != CALL_EMPTY && call->state != CALL_MARK &&
           (call->meaning.library != LIBRARY_RUNTIME || role == ROLE_ASKS_FOR_LAUNCH) &&
           !role_is_kept_only_on_failure(role) && role != ROLE_POLLS && role != ROLE_PROBES && role != ROLE_TRIES &&
           role != ROLE_WAITS_FOR_EVENT && role != ROLE_WAITS_FOR_STREAM && role != ROLE_WAITS_FOR_DEVICE &&
           role != ROLE_CHOOSES_DEVICE && role != ROLE_SWITCHES_CONTEXT && call->function != FUNCTION_cuMemGetInfo_v2_0;
}

static int64_t time_since(int64_t time)
{
    int64_t now = clock_now(CLOCK_REALTIME);

    return now > time ? now - time : 0;
}

static int64_t time_idle(const struct region *region)
{
    int64_t latest = 0;

    for (const struct thread *thread = region->threads; thread < region->threads + region->threads_used; thread++) {
        for (const struct call *call = thread->calls; call < thread->calls + CALL_RING; call++)
            latest = call_may_submit(call) && call->time > latest ? call->time : latest;
    }
    return latest ? time_since(latest) : UNKNOWN;
}

static const struct thread *waiting_thread(const struct region *region)
{
    for (const struct thread *thread = region->threads; thread < region->threads + region->threads_used; thread++) {
        if (thread->id == region->progress.wait.thread && thread_is_in_call(thread))
            return thread;
    }
    return foremost_thread(region);
}

/* The watchdog looks only now and then, and keeps a wait that was given up until the program has recovered. */
static bool has_returned(const struct wait *wait, const struct thread *thread)
{
    return wait->duration > 0 && !wait->is_polling &&
           !(thread && thread->id == wait->thread && thread_is_in_call(thread) &&
             open_call(thread, 0)->sequence == wait->call);
}

/* With no watchdog, the age of a call is all that there is to go by. */
static void describe_wait(struct progress_info *progress, const struct region *region)
{
    const struct wait *wait = &region->progress.wait;
    const struct thread *thread = waiting_thread(region);

    if (wait->duration > 0)
        progress->waited = wait->duration;
    else if (!region->progress.has_watchdog && thread && thread_is_in_call(thread))
        progress->waited = time_since(open_call(thread, 0)->time);
    progress->is_overdue = wait->is_overdue;
    progress->is_polling = wait->is_polling;
    progress->has_returned = has_returned(wait, thread);
    progress->runs_no_kernel = wait->is_overdue && wait->running.is_none_running;
    progress->is_blamed = region->progress.verdict.is_blamed;
    if (region->progress.verdict.has_awaited_rank)
        progress->awaited_rank = region->progress.verdict.awaited_rank;
    progress->idle = time_idle(region);
}

static void add_thread_in_call(struct thread_place_list *threads, const struct region_reader *reader,
                               const struct thread *thread, struct thread_place_list *python)
{
    struct thread_place *place = APPEND(thread_place, *threads);
    struct call_record_list calls = {0};

    stack_trace_init(&place->stack);
    EACH_TO_CHANGE (known, *python) {
        if (known->thread == thread->id) {
            *place = *known;
            known->present = false;
        }
    }
    place->thread = thread->id;
    place->function = api_name(open_call(thread, 0)->function);
    describe_calls_in_flight(&calls, reader, thread);
    EACH (call, calls)
        place->kernel = *call->kernel ? call->kernel : place->kernel;
    describe_code_address(APPEND(native_frame, place->stack.native), reader, open_call(thread, 0)->return_address);
}

static void describe_thread_places(struct thread_place_list *threads, const struct region_reader *reader, int memory)
{
    const struct region *region = reader->region;
    const struct thread *first = waiting_thread(region);
    struct thread_place_list python = {0};

    describe_python_threads(&python, region, memory);
    if (first && thread_is_in_call(first))
        add_thread_in_call(threads, reader, first, &python);
    for (const struct thread *thread = region->threads; thread < region->threads + region->threads_used; thread++) {
        if (thread != first && thread_is_in_call(thread) && threads->count < MOST_THREADS_DESCRIBED / 2)
            add_thread_in_call(threads, reader, thread, &python);
    }
    EACH (thread, python) {
        if (thread->present && threads->count < MOST_THREADS_DESCRIBED)
            *APPEND(thread_place, *threads) = *thread;
    }
}

/* Under srun, the processes that one task spawns all have that task's rank. */
static void describe_rank(struct progress_info *progress, const struct region *region)
{
    if (region->progress.launcher_ranks > 0) {
        progress->rank = region->progress.launcher_rank;
        progress->ranks = region->progress.launcher_ranks;
    }
    EACH (series, progress->series) {
        if (series->size > progress->ranks) {
            progress->rank = series->rank;
            progress->ranks = series->size;
        }
    }
}

static void add_running_kernels(struct snapshot *snapshot, const struct region_reader *reader)
{
    const struct wait *wait = &reader->region->progress.wait;
    struct running_launches running = {.launch = {.kernel = wait->running.kernel, .stream = wait->running.stream},
                                       .is_in_sequence = wait->running.is_in_sequence};

    for (uint32_t i = 0; wait->is_overdue && i < wait->running.count; i++)
        *APPEND(launch_order, running.orders) = wait->running.orders[i];
    snapshot_add_candidates(snapshot, reader, &running, &(struct launch){0});
}

/* Stacks are most of a record's size, and thousands of ranks may log one. Those that a message could show are kept. */
static void drop_stacks_of_launches(struct unfinished_kernels *kernels)
{
    EACH_TO_CHANGE (launch, kernels->launched)
        stack_trace_init(&launch->stack)->present = false;
    EACH_TO_CHANGE (launch, kernels->candidates) {
        if (kernels->matched_by != MATCHED_RUNNING &&
            suspicion_of_kernel(launch->name, kernel_source_of(launch).is_prebuilt) != SUSPICION_OWN)
            stack_trace_init(&launch->stack)->present = false;
    }
}

void snapshot_add_progress(struct snapshot *snapshot, const struct region_reader *reader, int memory)
{
    struct progress_info *progress = progress_info_init(&snapshot->progress);
    struct merge merge = merge_launches(reader->region);
    struct launch latest;

    describe_wait(progress, reader->region);
    describe_thread_places(&progress->threads, reader, memory);
    describe_series(progress, reader);
    describe_rank(progress, reader->region);
    if (progress->waited > 0 && !reader->region->faulted)
        add_running_kernels(snapshot, reader);
    if (progress->waited > 0 && !reader->region->faulted && progress->series.count > 0)
        drop_stacks_of_launches(&snapshot->kernels);
    if (merge_next(&merge, &latest))
        describe_noted_stack(&progress->last_launch, reader, latest.stack);
}

void snapshot_add_hang(struct snapshot *snapshot, const struct region_reader *reader, int memory)
{
    const struct thread *thread = waiting_thread(reader->region);
    struct thread_state *state = arena_allocate(sizeof *state);

    snapshot->occasion = OCCASION_HANG;
    if (!state || !thread)
        return;
    thread_state_take(state, reader, thread, NULL);
    state->history_count = history_copy(thread, state->history, HISTORY_LENGTH);
    snapshot_add_state(snapshot, reader, state, false);
    snapshot_add_progress(snapshot, reader, memory);
}
