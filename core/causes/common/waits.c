#include "causes/common/waits.h"

#include "base/text.h"
#include "causes/common/names.h"
#include "causes/common/origin.h"
#include "causes/common/places.h"
#include "frameworks/kernels.h"

#include <inttypes.h>
#include <string.h>

enum {
    RANKS_WIDTH = 32,
    MOST_SECONDS = 600
};

const char *duration_text(int64_t duration)
{
    int64_t seconds = duration / SECOND;

    if (seconds < 1)
        return text_format("0.%" PRId64 " s", duration > 0 ? duration / (SECOND / 10) : 0);
    return seconds < MOST_SECONDS ? text_format("%" PRId64 " s", seconds)
                                  : text_format("%" PRId64 " min", seconds / 60);
}

const char *function_in_flight(const struct progress_info *progress)
{
    return progress->threads.count > 0 ? function_for_people(progress->threads.items[0].function) : "";
}

const char *stuck_call_text(const struct progress_info *progress)
{
    const char *waited = duration_text(progress->waited);

    return *function_in_flight(progress) && !progress->is_polling
               ? text_format("%s has made no progress for %s", function_in_flight(progress), waited)
               : text_format("work on the GPU has stayed not ready for %s", waited);
}

const char *ranks_text(const struct rank_set *set)
{
    const char *ranks = set->ranks;
    size_t first = strcspn(ranks, ",-");
    const char *cut = strlen(ranks) > RANKS_WIDTH ? memrchr(ranks, ',', RANKS_WIDTH) : NULL;

    if (!*ranks)
        return set->count > 1 ? "other ranks" : "another rank";
    if (set->count == 2 && ranks[first])
        return text_format("ranks %s and %s", text_slice(ranks, first), ranks + first + 1);
    if (cut)
        return text_format("%" PRId64 " ranks (%s,...)", set->count, text_slice(ranks, (size_t)(cut - ranks)));
    return text_format("%s %s", set->count > 1 ? "ranks" : "rank", ranks);
}

const char *collective_title(const struct rank_party *party)
{
    const char *operation = party->collective.operation;

    if (!party->collective.present)
        return "its next call to NCCL";
    if (starts_with(operation, "Comm"))
        return text_format("nccl%s", operation);
    if (party->peer == UNKNOWN)
        return text_format("%s %" PRId64, operation, party->number);
    return text_format("%s %" PRId64 " %s rank %" PRId64, operation, party->number,
                       text_equal(operation, "Send") ? "to" : "from", party->peer);
}

const char *collective_text(const struct collective_info *collective)
{
    const char *type = text_or_empty(text_between(collective->datatype, "nccl", " "));

    if (collective->count == UNKNOWN || !*type)
        return collective->operation;
    return text_format("%s of %" PRId64 " %c%s%s", collective->operation, collective->count, *type | ' ', type + 1,
                       collective->root == UNKNOWN ? "" : text_format(" with root %" PRId64, collective->root));
}

const struct collective_info *collective_before(const struct series_info *series, int64_t back)
{
    int64_t index = back >= 0 && back < series->latest.count ? series->latest.items[back] : UNKNOWN;

    return index >= 0 && index < series->calls.count ? &series->calls.items[index] : NULL;
}

const struct thread_place *telling_thread(const struct progress_info *progress)
{
    EACH (thread, progress->threads) {
        if (program_frames(&thread->stack, thread->kernel).own.count > 0)
            return thread;
    }
    return NULL;
}

void describe_party(struct rank_party *party, const struct progress_info *progress, const struct series_info *series,
                    int64_t number)
{
    const struct collective_info *collective = series ? collective_before(series, series->entered - number) : NULL;
    const struct thread_place *thread = telling_thread(progress);

    party->number = number;
    if (collective)
        party->collective = *collective;
    if (collective && collective->place >= 0 && collective->place < progress->places.count)
        party->called_at = progress->places.items[collective->place];
    if (thread)
        party->now_at = thread->stack;
    party->collective.place = UNKNOWN;
}

struct launched_kernel_list own_kernels(const struct snapshot *snapshot)
{
    struct launched_kernel_list own = {0};

    EACH (launch, snapshot->kernels.candidates) {
        bool may_run = !snapshot->progress.runs_no_kernel || launch->is_graph || launch->replayed_at.present;

        if (may_run && suspicion_of_kernel(launch->name, kernel_source_of(launch).is_prebuilt) == SUSPICION_OWN)
            *APPEND(launched_kernel, own) = *launch;
    }
    return own;
}

const struct series_info *latest_series(const struct progress_info *progress)
{
    const struct series_info *latest = NULL;

    EACH (series, progress->series) {
        if (!latest || series->order > latest->order)
            latest = series;
    }
    return latest;
}

static bool runs_no_collective(const struct unfinished_kernels *kernels)
{
    EACH (launch, kernels->candidates) {
        if (starts_with(launch->launched_by, "nccl") || launch->is_graph)
            return false;
    }
    return kernels->matched_by == MATCHED_RUNNING;
}

/* A rank that is closing its communicator waits for the others to close theirs. */
bool may_wait_in_collective(const struct snapshot *snapshot)
{
    return own_kernels(snapshot).count == 0 && !snapshot->progress.runs_no_kernel &&
           !runs_no_collective(&snapshot->kernels) && !starts_with(function_in_flight(&snapshot->progress), "ncclComm");
}

bool may_wait_in_graph(const struct snapshot *snapshot)
{
    EACH (launch, snapshot->kernels.launched) {
        if (launch->is_graph)
            return true;
    }
    return snapshot->kernels.more;
}

/* A collective that was left to run in the background may be unfinished even though a later wait has ended. */
const struct series_info *series_awaited(const struct snapshot *snapshot)
{
    const struct series_info *latest = latest_series(&snapshot->progress);

    if (runs_no_collective(&snapshot->kernels) && own_kernels(snapshot).count > 0)
        return NULL;
    /* A framework that times out aborts the communicator, which ends the wait, and the program runs on for a moment. */
    if (!latest || latest->is_pending || (latest->is_closed && snapshot->death.present))
        return latest;
    return latest->entered > 0 && !latest->is_closed && own_kernels(snapshot).count == 0 ? latest : NULL;
}

void add_stack_as_origin(struct diagnosis *diagnosis, const struct snapshot *snapshot, const char *who,
                         const struct stack_trace *stack)
{
    struct program_frames frames = program_frames(stack, "");

    if (frames.own.count == 0)
        return;

    const int first = diagnosis->evidence.count;
    add_origin_frames(diagnosis, snapshot, &frames);
    if (diagnosis->evidence.count > first)
        diagnosis->evidence.items[first].text = text_join(who, ", ", diagnosis->evidence.items[first].text);
}

void add_party(struct diagnosis *diagnosis, const struct snapshot *snapshot, const char *label,
               const struct rank_party *party)
{
    struct program_frames call = program_frames(&party->called_at, "");
    struct program_frames now = program_frames(&party->now_at, "");
    const char *called_at = call.own.count > 0 ? place_text(snapshot, call.own.items) : "";
    const char *now_at = now.own.count > 0 ? place_text(snapshot, now.own.items) : "";

    if (!*called_at && !*now_at)
        return;
    add_evidence(diagnosis, label, "%s%s: %s%s", ranks_text(&party->members), *called_at ? "" : ", now at",
                 party->called_at.is_forward ? "the backward pass of " : "", *called_at ? called_at : now_at);
    if (call.own.count > 1)
        add_evidence(diagnosis, "", "  from %s", place_text(snapshot, &call.own.items[1]));
    if (*called_at && *now_at && !text_equal(called_at, now_at))
        add_evidence(diagnosis, "", "  now at %s", now_at);
}

void add_bystanders(struct diagnosis *diagnosis, const struct rank_comparison *comparison)
{
    if (comparison->waiting.group.present && comparison->waiting.peer == UNKNOWN && !comparison->odd.group.present)
        add_evidence(diagnosis, "group", "a communicator with %s", ranks_text(&comparison->waiting.group));
    if (comparison->held_up.count > 0)
        add_evidence(diagnosis, "held up", "%s, which %s in turn", ranks_text(&comparison->held_up),
                     comparison->held_up.count > 1 ? "wait" : "waits");
}

/* A kill for want of memory, or a crash, has a cause of its own. */
bool was_ended_from_outside(const struct snapshot *snapshot)
{
    return snapshot->death.present && !snapshot->death.memory_killer &&
           text_matches(snapshot->death.signal, "SIGTERM,SIGKILL,SIGHUP,SIGQUIT,");
}
