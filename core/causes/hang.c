/* A call, or work on the GPU, has made no progress. With the ranks compared, one of them may be the reason. */
#include "causes/causes.h"

#include "base/text.h"
#include "causes/common/origin.h"
#include "causes/common/places.h"
#include "causes/common/waits.h"

#include <inttypes.h>

enum {
    KERNELS_SHOWN = 6,
    THREADS_SHOWN = 3
};

/* A process that gave the GPU work this recently is still at it. */
#define MOMENT (2 * SECOND)

static const char *kernel_title(const struct launched_kernel *launch)
{
    const char *source = kernel_source_of(launch).name;

    if (launch->is_graph)
        return "a graph";
    return *source ? text_format("%s (%s)", kernel_for_people(launch->name), source) : kernel_for_people(launch->name);
}

static int64_t launches_in(const struct launched_kernel_list *launches)
{
    int64_t count = 0;

    EACH (launch, *launches)
        count += launch->launches;
    return count;
}

static void add_other_launches(struct diagnosis *diagnosis, const struct snapshot *snapshot, const char *label,
                               const struct launched_kernel_list *own)
{
    int64_t others = launches_in(&snapshot->kernels.launched) - launches_in(own);

    if (others > 0)
        add_evidence(diagnosis, label, "%s%" PRId64 " unfinished launch%s of libraries' kernels, which seldom hang",
                     snapshot->kernels.more ? "at least " : "", others, others == 1 ? "" : "es");
}

/* The earliest first, since the later ones wait for it. A graph's come in no such order. */
static void add_suspect_kernels(struct diagnosis *diagnosis, const struct snapshot *snapshot,
                                const struct launched_kernel_list *own)
{
    if (own->count == 0)
        return;
    add_evidence(diagnosis, "suspects", "a guess, from the program's own kernels that are not known to have finished:");
    for (int i = own->count - 1; i >= 0 && i >= own->count - KERNELS_SHOWN; i--) {
        struct program_frames frames = program_frames(&own->items[i].stack, own->items[i].name);
        const char *place = frames.own.count > 0 ? place_text(snapshot, frames.own.items) : "";

        add_evidence(diagnosis, "", "  %s", text_join(kernel_title(&own->items[i]), *place ? ", at " : "", place));
    }
    if (own->count > KERNELS_SHOWN)
        add_evidence(diagnosis, "", "  and %d more, in the log", own->count - KERNELS_SHOWN);
}

static void add_waiting_thread(struct diagnosis *diagnosis, const struct snapshot *snapshot, const char *label)
{
    const struct thread_place *thread = telling_thread(&snapshot->progress);
    const char *function = function_in_flight(&snapshot->progress);

    if (thread)
        add_evidence(diagnosis, label, "%s", stack_text(snapshot, &thread->stack));
    add_evidence(diagnosis, thread ? "" : label, "%s%s", thread ? "  " : "",
                 *function ? text_format("in %s", function) : "polling for work that stays not ready");
}

/* The launches that may be running: the one in flight if launches block, the one that the GPU's channels show, or
 * else the program's own. */
static struct launched_kernel_list running_launches(const struct snapshot *snapshot, enum confidence *confidence)
{
    const struct thread_place *thread = snapshot->progress.threads.items;
    struct launched_kernel_list launches = {0};

    *confidence = CERTAIN;
    if (thread && *thread->kernel && launches_block(snapshot)) {
        struct launched_kernel *launch = APPEND(launched_kernel, launches);

        launch->name = thread->kernel;
        launch->launched_by = thread->function;
        launch->stack = thread->stack;
        return launches;
    }
    if (snapshot->kernels.matched_by == MATCHED_RUNNING && snapshot->kernels.candidates.count == 1)
        return snapshot->kernels.candidates;
    *confidence = LIKELY;
    return own_kernels(snapshot);
}

/* Adds what is known of the kernel that runs. Returns its name for a headline, or NULL if it can't be singled out. */
static const char *add_running_kernel(struct diagnosis *diagnosis, const struct snapshot *snapshot)
{
    struct launched_kernel_list launches = running_launches(snapshot, &diagnosis->confidence);
    bool is_single = launches.count == 1;

    if (is_single) {
        struct guilty_launch guilty = guilty_launch_among(launches);

        add_origin(diagnosis, snapshot, &guilty);
        add_evidence(diagnosis, "kernel", "%s%s", kernel_title(launches.items),
                     diagnosis->confidence == CERTAIN ? "" : "; a guess: it is the program's only unfinished one");
    } else {
        add_suspect_kernels(diagnosis, snapshot, &launches);
    }
    if (snapshot->progress.runs_no_kernel && launches.count == 0)
        add_evidence(diagnosis, "kernel", "no kernel of the program's is running");
    else if (diagnosis->confidence != CERTAIN)
        add_other_launches(diagnosis, snapshot, "others", &launches);
    if (launches.count > 0) {
        add_fix(diagnosis,
                "Look in %s for a loop that never ends: a flag that nobody sets, a lock, or a barrier that "
                "some threads skip.",
                is_single ? "that kernel" : "those kernels");
    } else {
        diagnosis->blame = BLAME_UNDECIDED;
        add_fix(diagnosis, "Look for a stream that waits for a host function or for another process, and in dmesg for "
                           "an Xid error.");
    }
    if (!is_single)
        return NULL;
    return launches.items->is_graph ? "a graph" : symbol_for_people(launches.items->name);
}

static void add_patience(struct diagnosis *diagnosis)
{
    add_fix(diagnosis, "If it is only slow, raise CUDIAG_HANG_SECONDS. The job has not been disturbed.");
}

static void own_gpu_hangs(const struct snapshot *snapshot, struct findings *out)
{
    const char *waited = duration_text(snapshot->progress.waited);
    struct diagnosis *diagnosis = add_diagnosis(out, CERTAIN, "%s", "");
    const char *kernel = add_running_kernel(diagnosis, snapshot);

    if (kernel) {
        diagnosis->summary = text_format("the program has waited %s%s for %s to finish", waited,
                                         diagnosis->confidence == CERTAIN ? "" : ", probably", kernel);
    } else {
        diagnosis->confidence = CERTAIN;
        diagnosis->summary = stuck_call_text(&snapshot->progress);
    }
    add_waiting_thread(diagnosis, snapshot, "waiting");
    add_patience(diagnosis);
}

/* The kernels that are unfinished now, and any call in flight, are not what it waited for. */
static void wait_has_ended(const struct snapshot *snapshot, struct findings *out)
{
    const struct thread_place *thread = telling_thread(&snapshot->progress);
    struct diagnosis *diagnosis = add_diagnosis(out, CERTAIN, "a call made no progress for %s, and has since returned",
                                                duration_text(snapshot->progress.waited));

    diagnosis->blame = BLAME_UNDECIDED;
    if (thread)
        add_evidence(diagnosis, "now at", "%s", stack_text(snapshot, &thread->stack));
    add_fix(diagnosis, "If the job has not gone on, look in its output for a timeout or an error that ended the wait.");
}

/* A process can't see the other ranks. */
static void waits_for_ranks(const struct snapshot *snapshot, const struct series_info *series, struct findings *out)
{
    struct launched_kernel_list own = own_kernels(snapshot);
    struct rank_party party;

    describe_party(rank_party_init(&party), &snapshot->progress, series, series->entered);
    if (series->size == snapshot->progress.ranks)
        party.peer = series->sends_to != UNKNOWN ? series->sends_to : series->receives_from;

    enum confidence confidence = series->is_pending && own.count == 0 ? LIKELY : POSSIBLE;
    struct diagnosis *diagnosis =
        add_diagnosis(out, confidence, "this rank has waited for %s, %sfor another; its last call to NCCL was %s",
                      duration_text(snapshot->progress.waited), hedge(confidence), collective_title(&party));
    diagnosis->blame = confidence == LIKELY ? BLAME_PEER : BLAME_UNDECIDED;
    if (party.collective.present)
        add_evidence(diagnosis, "last", "%s",
                     text_join(collective_text(&party.collective), party.called_at.present ? ", at " : "",
                               stack_text(snapshot, &party.called_at)));
    add_waiting_thread(diagnosis, snapshot, "waiting");
    add_suspect_kernels(diagnosis, snapshot, &own);
    add_fix(diagnosis, "cudiag report on the job's logs names the rank that the others wait for, even while it hangs.");
    add_fix(diagnosis, "cudiag peek on that rank's node then shows the line that it is on.");
}

static void add_other_threads(struct diagnosis *diagnosis, const struct snapshot *snapshot)
{
    const struct thread_place *first = telling_thread(&snapshot->progress);
    const char *before = "";
    int shown = 0;

    EACH (thread, snapshot->progress.threads) {
        struct program_frames frames = program_frames(&thread->stack, "");

        if (thread == first || frames.own.count == 0 || owner_of_source(frames.own.items[0].file) != CODE_OF_USER)
            continue;

        const char *place = place_text(snapshot, frames.own.items);
        if (shown < THREADS_SHOWN && !text_equal(place, before))
            add_evidence(diagnosis, shown++ ? "" : "threads", "another is at %s", place);
        before = place;
    }
}

static void add_whereabouts(struct diagnosis *diagnosis, const struct snapshot *snapshot, const char *who)
{
    const struct progress_info *progress = &snapshot->progress;
    const struct thread_place *thread = telling_thread(progress);
    const char *last_launch = stack_text(snapshot, &progress->last_launch);

    if (thread) {
        add_stack_as_origin(diagnosis, snapshot, who, &thread->stack);
        add_other_threads(diagnosis, snapshot);
    } else if (*last_launch) {
        add_evidence(diagnosis, "last", "%s made its last launch at %s", *who ? who : "it", last_launch);
    }
}

static bool has_several_ranks(const struct progress_info *progress)
{
    EACH (series, progress->series) {
        if (series->communicator == progress->series.items[0].communicator &&
            series->rank != progress->series.items[0].rank)
            return true;
    }
    return false;
}

static const char *advice_for_absence(const struct snapshot *snapshot)
{
    const struct progress_info *progress = &snapshot->progress;
    const char *function = function_in_flight(progress);

    if (progress->state == RUN_STOPPED)
        return "is stopped, by a signal or a debugger. Continue it with kill -CONT.";
    if (progress->state == RUN_EXITED || text_matches(function, "ncclCommDestroy,ncclCommFinalize"))
        return "finished before the others. Unless its output shows an error, give every rank the same number of "
               "batches, and let them all decide together when to stop.";
    if (progress->state == RUN_DIED)
        return "has died. Its own output and log say why.";
    if (has_several_ranks(progress))
        return "is one of several in its process: make the call for each of them, in one group or each in its own "
               "thread.";
    if (*function ||
        (progress->idle != UNKNOWN && progress->idle < MOMENT && progress->idle < snapshot->comparison.waited / 2))
        return "is busy with work that the others don't share. Move that work, or let every rank do it.";
    return telling_thread(progress)
               ? "is not waiting for its GPU: look at why this line does not return. A longer NCCL timeout won't help "
                 "unless it does."
               : "is not waiting for its GPU: look for what holds it up on the host, such as loading data or a lock.";
}

static const char *waiting_text(const struct rank_comparison *comparison, const char *call)
{
    return text_format("%s %s waited in %s for %s", ranks_text(&comparison->waiting.members),
                       comparison->waiting.members.count > 1 ? "have" : "has", call, duration_text(comparison->waited));
}

/* After the call that was missed has been named. */
static const char *others_text(const struct rank_comparison *comparison)
{
    return waiting_text(comparison,
                        comparison->waiting.peer == UNKNOWN ? "it" : collective_title(&comparison->waiting));
}

static const char *missed_call(const struct rank_comparison *comparison)
{
    if (comparison->waiting.peer == UNKNOWN)
        return collective_title(&comparison->waiting);
    return text_equal(comparison->waiting.collective.operation, "Send") ? "its Recv" : "its Send";
}

static bool is_stuck_on_gpu(const struct snapshot *snapshot)
{
    return snapshot->progress.waited > snapshot->comparison.waited / 2 && !snapshot->progress.state &&
           !has_several_ranks(&snapshot->progress) && !starts_with(function_in_flight(&snapshot->progress), "nccl");
}

static void rank_is_absent(const struct snapshot *snapshot, struct findings *out)
{
    const struct rank_comparison *comparison = &snapshot->comparison;
    enum confidence confidence = comparison->finding == RANKS_ABSENT ? CERTAIN : LIKELY;
    const char *who = text_format("rank %" PRId64, comparison->odd.rank);
    struct diagnosis *diagnosis =
        add_diagnosis(out, confidence, "%s %snever %s %s; %s", ranks_text(&comparison->odd.members), hedge(confidence),
                      comparison->finding == RANKS_NOT_REPLAYED ? "replayed the graph with" : "reached",
                      missed_call(comparison), others_text(comparison));

    if (is_stuck_on_gpu(snapshot)) {
        add_evidence(diagnosis, "reason", "%s is waiting for its own GPU", who);
        add_running_kernel(diagnosis, snapshot);
        diagnosis->confidence = confidence;
    } else {
        add_whereabouts(diagnosis, snapshot, who);
        add_fix(diagnosis, "Rank %" PRId64 " %s", comparison->odd.rank, advice_for_absence(snapshot));
        if (snapshot->progress.state == RUN_STOPPED || snapshot->progress.state == RUN_DIED)
            diagnosis->blame = BLAME_UNDECIDED;
    }
    add_party(diagnosis, snapshot, "waiting", &comparison->waiting);
    add_bystanders(diagnosis, comparison);
}

static void rank_is_unseen(const struct snapshot *snapshot, struct findings *out)
{
    const struct rank_comparison *comparison = &snapshot->comparison;
    const char *ranks = ranks_text(&comparison->odd.members);
    bool is_elsewhere = comparison->finding == RANKS_ELSEWHERE;
    struct diagnosis *diagnosis = add_diagnosis(out, LIKELY, "%s%s probably never reached %s; %s",
                                                comparison->odd.members.count > 1 ? "one of " : "", ranks,
                                                missed_call(comparison), others_text(comparison));

    add_evidence(diagnosis, "unseen",
                 is_elsewhere ? "%s: elsewhere, or yet to use CUDA"
                              : "%s left no log of a wait, as an idle rank does not",
                 ranks);
    add_party(diagnosis, snapshot, "waiting", &comparison->waiting);
    add_bystanders(diagnosis, comparison);
    diagnosis->blame = is_elsewhere ? BLAME_PEER : BLAME_UNDECIDED;
    if (is_elsewhere) {
        diagnosis->summary = text_format("%s, probably for a rank that is elsewhere",
                                         waiting_text(comparison, collective_title(&comparison->waiting)));
        add_fix(diagnosis, "cudiag report on the job's logs compares all of its ranks, even while it hangs.");
    } else {
        add_fix(diagnosis, "Look at the output of %s. While the job hangs, cudiag peek on its node shows its line.",
                ranks);
    }
}

static void all_have_arrived(const struct snapshot *snapshot, struct findings *out)
{
    const struct rank_comparison *comparison = &snapshot->comparison;
    /* Making a communicator is mostly work for the host. */
    bool may_be_kernel =
        own_kernels(snapshot).count > 0 && (!starts_with(comparison->waiting.collective.operation, "Comm") ||
                                            snapshot->kernels.matched_by == MATCHED_RUNNING);
    struct diagnosis *diagnosis = add_diagnosis(out, CERTAIN, "no rank is missing from %s, yet %s",
                                                collective_title(&comparison->waiting), waiting_text(comparison, "it"));

    if (may_be_kernel) {
        add_evidence(diagnosis, "reason", "probably a kernel that comes before it, on %s%s",
                     comparison->odd.members.count > 1 ? "one of " : "", ranks_text(&comparison->odd.members));
        add_running_kernel(diagnosis, snapshot);
        diagnosis->confidence = CERTAIN;
    } else {
        diagnosis->blame = BLAME_UNDECIDED;
    }
    add_party(diagnosis, snapshot, "waiting", &comparison->waiting);
    add_bystanders(diagnosis, comparison);
    add_fix(diagnosis, "The ranks' calls agree, so %ssuspect the network or a GPU: see dmesg, and NCCL_DEBUG=INFO.",
            may_be_kernel ? "if it is no kernel, " : "");
}

/* Otherwise the last word on the job would be that it was killed, and needs more time. */
static void died_hanging(const struct snapshot *snapshot, struct findings *out)
{
    const struct progress_info *progress = &snapshot->progress;
    bool is_own_wait = progress->is_overdue && !series_awaited(snapshot);
    bool has_timed_out = progress->is_overdue && text_equal(snapshot->death.signal, "SIGABRT");

    if ((!progress->is_blamed && !is_own_wait) || (!has_timed_out && !was_ended_from_outside(snapshot)))
        return;

    struct diagnosis *diagnosis = add_diagnosis(out, CERTAIN, "the process was ended in a hang that began with it");
    if (is_own_wait) {
        add_running_kernel(diagnosis, snapshot);
        diagnosis->confidence = CERTAIN;
    } else if (!progress->is_overdue) {
        add_whereabouts(diagnosis, snapshot, "");
    }
    add_fix(diagnosis, "See the warning before this, which cudiag report repeats.");
}

void hang(const struct snapshot *snapshot, struct findings *out)
{
    enum rank_finding finding = snapshot->comparison.finding;

    if (finding == RANKS_ABSENT || finding == RANKS_OUTSIDE || finding == RANKS_NOT_REPLAYED)
        rank_is_absent(snapshot, out);
    else if (finding == RANKS_NO_LOG || finding == RANKS_ELSEWHERE)
        rank_is_unseen(snapshot, out);
    else if (finding == RANKS_ARRIVED)
        all_have_arrived(snapshot, out);
    else if (snapshot->occasion == OCCASION_HANG && snapshot->progress.has_returned)
        wait_has_ended(snapshot, out);
    else if (snapshot->occasion == OCCASION_HANG && series_awaited(snapshot))
        waits_for_ranks(snapshot, series_awaited(snapshot), out);
    else if (snapshot->occasion == OCCASION_HANG)
        own_gpu_hangs(snapshot, out);
    else if (snapshot->death.present)
        died_hanging(snapshot, out);
}

const struct cause hang_cause = {.id = "hang", .blame = BLAME_PROGRAM};

const struct cause_page hang_page = {
    .topic = TOPIC_RANKS,
    .summary = "A call, or work on the GPU, has made no progress for `CUDIAG_HANG_SECONDS`.",
    .details = "The message names the kernel that is running, or the rank that never reached a collective and the line "
               "that it is on. It is a warning, and the job is not disturbed. See [the job hangs](hang.md).",
    .fix = "Look at why that kernel or that line does not end. If it is only slow, raise `CUDIAG_HANG_SECONDS`.",
    .evidence = "One call has stayed in flight with no new work inside it, or the program's own polls of one event or "
                "stream have stayed not ready. `cudiag run`, `peek` and `report` compare how many calls each rank has "
                "entered on each communicator.",
    .rank = 44,
    .how_to_tell = "One rank's output stops before the others report a timeout.",
    .confirmation = CONFIRM_BY_RUN,
    .decisive_phrases = TIMEOUT_PHRASES,
};
