#include "policy/policy.h"

#include "base/rate.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/machine.h"
#include "capture/own_region.h"
#include "capture/pinpoint.h"
#include "capture/versions.h"
#include "cuda/libraries.h"
#include "cuda/releases.h"
#include "cuda/statuses.h"
#include "output/stderr.h"
#include "policy/deferred.h"
#include "policy/in_progress.h"
#include "policy/publish.h"
#include "policy/workers.h"
#include "region/describe.h"
#include "region/lookup.h"
#include "support/settings.h"
#include "support/unloading.h"
#include "tracing/trace.h"
#include "track/context.h"
#include "track/error_text.h"
#include "track/history.h"
#include "track/loads.h"

#include <stdatomic.h>
#include <string.h>

#define JUDGEMENT_LIFE (10 * SECOND)

/* A report may wait 6 s for NVML. A thread that only repeats the failure waits less long than one that ends the
 * process, since it may have a lock that the report needs. */
#define WAIT_AT_END (8 * SECOND)
#define WAIT_AT_REPEAT (2 * SECOND)

/* Beyond this rate, only a repeat's call is kept. */
enum {
    REPEATS_AT_ONCE = 1000
};
#define REPEAT_INTERVAL (SECOND / 100)

static _Atomic uint64_t seen[251];
static _Atomic int64_t repeats_paid_until;
static atomic_bool age_checked;
static atomic_bool has_ended;
static atomic_bool has_ended_in_failure;

static struct {
    _Atomic int device;
    _Atomic uint64_t context;
    _Atomic uint64_t reset_epoch; /* when the last fault was cleared; 0 if none was */
} fault;

static void forget_sightings(void)
{
    for (size_t i = 0; i < COUNT(seen); i++)
        seen[i] = 0;
}

void tell_after_fork(void)
{
    has_ended = has_ended_in_failure = false;
    fault.reset_epoch = 0;
    deferred_after_fork();
    reports_after_fork();
    forget_sightings();
    unloading_after_fork();
    incident_after_fork();
    publish_after_fork();
}

void tell_complaints(void)
{
    const char *rest = settings()->complaints;

    for (const char *line; (line = text_split(&rest, '\n')) && *line;)
        stderr_print(text_format("cudiag: %s\n", text_printable(line)));
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * 0x100000001b3 + 1;
}

/* Gathering facts takes milliseconds, so a failure just like one that was judged a moment ago is not judged again. */
static bool is_first_sight(uint64_t signature)
{
    uint64_t sighting = mix(signature, (uint64_t)(clock_now(CLOCK_MONOTONIC) / JUDGEMENT_LIFE));

    return atomic_exchange(&seen[signature % COUNT(seen)], sighting) != sighting;
}

static uint64_t signature_of_call(const struct thread *thread, const struct call *call)
{
    uint64_t hash = mix(mix(0, call->function), (uint64_t)call_status(call));

    /* A far larger request is refused for another reason. */
    hash = mix(hash, (uint64_t)__builtin_clzll(call_bytes_requested(call) | 1));
    for (int i = 0; i < thread->inside_count; i++)
        hash = mix(hash, (uint64_t)call_status(&thread->inside[i]));
    return hash;
}

/* Under CUDIAG_TELL=all nothing is deferred, but for a failure just like the one before. */
static enum disposition final_disposition(enum disposition disposition, uint64_t signature)
{
    if (disposition != IMMEDIATE && !settings()->tell_all)
        return disposition;
    if (is_first_sight(signature))
        return IMMEDIATE;
    publish_count(1);
    return DEFERRED_REPEAT;
}

static struct incident *take_incident(enum occasion occasion, enum disposition disposition, struct thread *thread,
                                      const struct call *call, const struct load *load)
{
    struct incident *incident =
        incident_take(occasion, disposition == IMMEDIATE ? CAPTURE_FULL : CAPTURE_SPARING, thread, call, load);

    if (incident)
        incident->disposition = disposition;
    return incident;
}

static struct incident *take_briefly(struct thread *thread, const struct call *call)
{
    struct incident *incident = incident_take(OCCASION_CALL, CAPTURE_BRIEF, thread, call, NULL);

    if (incident)
        incident->disposition = DEFERRED_REPEAT;
    return incident;
}

/* A failure that is not printed may still be the one that the program dies of, so it is kept. */
static void tell_or_defer(struct incident *incident)
{
    if (!incident)
        return;
    if (incident->disposition == IMMEDIATE) {
        if (publish(incident) || incident->occasion == OCCASION_CHECK || incident->occasion == OCCASION_FORESEEN) {
            worker_take_back_failure();
            incident_discard(incident);
            return;
        }
        incident->disposition = DEFERRED_REPEAT;
    }
    deferred_keep(incident);
}

static void tell_call(struct thread *thread, const struct call *call, bool is_fault)
{
    enum disposition natural = classify_call(thread, call);

    if (natural == IGNORED || follows_deferred_failure(natural, call))
        return;

    enum disposition disposition = is_fault ? IMMEDIATE : final_disposition(natural, signature_of_call(thread, call));
    bool is_flood = disposition == DEFERRED_REPEAT &&
                    !rate_allows(&repeats_paid_until, REPEATS_AT_ONCE, REPEAT_INTERVAL, clock_now(CLOCK_MONOTONIC));
    /* `cudiag run` finishes the report if the process is killed before it is logged. */
    if (disposition != DEFERRED_REPEAT)
        thread->reporting_severity = natural == IMMEDIATE ? SEVERITY_ERROR : SEVERITY_WARNING;

    struct incident *incident =
        is_flood ? take_briefly(thread, call) : take_incident(OCCASION_CALL, disposition, thread, call, NULL);
    if (!incident)
        return;
    incident->is_error = natural == IMMEDIATE;
    incident->is_lasting = natural == IMMEDIATE && is_lasting(thread, call);
    incident->is_fault = is_fault;
    if (disposition < DEFERRED_REPEAT && failed_after_fork(thread, call) && !is_clean_up(call))
        worker_leave_failure(incident);
    tell_or_defer(incident);
}

void tell_doubts(struct thread *thread, const struct call *call, uint64_t doubts,
                 const struct bad_number_info *bad_number)
{
    uint64_t signature = mix(mix(call->return_address, call->function), doubts);
    struct incident *incident =
        is_first_sight(signature) ? take_incident(OCCASION_CHECK, IMMEDIATE, thread, call, NULL) : NULL;

    if (incident && bad_number)
        incident->details.bad_number = *bad_number;
    tell_or_defer(incident);
}

void tell_bad_info(struct thread *thread, const struct bad_info *bad, enum disposition disposition)
{
    struct incident *incident = take_incident(
        OCCASION_OUTCOME, final_disposition(disposition, mix(0, bad->solver->function)), thread, bad->solver, NULL);

    if (!incident)
        return;

    incident->details.info = (struct solver_info){.present = true,
                                                  .value = KNOWN_INTEGER(bad->value),
                                                  .index = bad->index,
                                                  .count = bad->count,
                                                  .is_sure = bad->is_sure};
    tell_or_defer(incident);
}

void tell_copied_outcome(struct thread *thread)
{
    struct bad_info bad;

    if (outcomes_read(thread, &bad))
        tell_bad_info(thread, &bad, DEFERRED);
}

/* A device fault makes every later call fail. After a reset some drivers go on saying so, but a new fault needs a new
 * launch. */
static bool is_new_fault(const struct thread *thread)
{
    if (atomic_exchange(&region->faulted, true))
        return false;
    fault.device = thread->device;
    fault.context = thread->context;
    return !fault.reset_epoch || progress_since(fault.reset_epoch, NO_DEVICE);
}

void tell_context_destroyed(const struct thread *thread, const struct call *call)
{
    int device = call->meaning.operands[0] == NO_OPERAND ? thread->device : (int)operand(call, 0);
    bool is_faulted_one = call->meaning.role == ROLE_DESTROYS_CONTEXT
                              ? !fault.context || fault.context == operand(call, 0)
                              : fault.device == NO_DEVICE || device == NO_DEVICE || fault.device == device;

    if (region->faulted && !is_faulted_one)
        return;
    pinpoint_forget_fault();
    region->assertion[0] = '\0';
    if (atomic_exchange(&region->faulted, false))
        fault.reset_epoch = ++region->epoch;
}

/* The report begins before the fault is claimed, so that a thread that loses the claim finds it in progress. Such a
 * thread waits, since the program may end the process in any way at all once it has the status. */
void tell_failed_call(struct thread *thread, const struct call *call)
{
    struct report *report = report_begin(thread);
    bool is_fault = failed_with_any(thread, call, status_is_sticky);

    if (is_fault && !is_new_fault(thread))
        publish_count(1);
    else if (thread->inside_count > 0 || call->meaning.library <= LIBRARY_RUNTIME || !driver_has_shut_down())
        tell_call(thread, call, is_fault);
    thread->reporting_severity = SEVERITY_UNKNOWN;
    report_finish(report);
    if (classify_call(thread, call) == IMMEDIATE)
        reports_wait(WAIT_AT_REPEAT);
}

void tell_failed_load(struct thread *thread, const struct load *load)
{
    enum disposition disposition = classify_load(load);

    if (disposition == IGNORED)
        return;

    struct report *report = report_begin(NULL);
    tell_or_defer(
        take_incident(OCCASION_LOAD, final_disposition(disposition, text_hash(load->error)), thread, NULL, load));
    report_finish(report);
}

void tell_if_library_is_too_old(struct thread *thread, const struct call *call)
{
    if (api_library(call->function) != LIBRARY_CUBLAS || !driver_start.done || atomic_exchange(&age_checked, true))
        return;

    struct object *cublas = object_at(call->callee);
    if (!cublas || !is_library(cublas->name, LIBRARY_CUBLAS))
        cublas = object_of_library(LIBRARY_CUBLAS);

    int needed = first_release_for(devices_newest_architecture());
    if (!cublas || library_major(cublas->name) * 1000 >= needed)
        return;
    if (!versions_ask(cublas) || versions_known(cublas).toolkit >= needed)
        return;

    tell_or_defer(take_incident(OCCASION_FORESEEN, IMMEDIATE, thread, call, NULL));
}

/* cublasCreate may be the program's first call, and then the GPU is known only from here on. */
void tell_driver_started(struct thread *thread, const struct call *call)
{
    capture_driver_start(open_call(thread, 0)->return_address);
    remember_driver_variables();
    devices_remember();
    capture_for_post_mortem();
    pinpoint_arm();
    workers_prepare();
    for (int depth = 0; depth < call->depth; depth++) {
        if (open_call(thread, depth)->meaning.role == ROLE_CREATES_HANDLE)
            tell_if_library_is_too_old(thread, open_call(thread, depth));
    }
}

/* An error that the program has gone on from is no longer known to be one. */
static struct incident *take_deferred(void)
{
    struct incident *incident = deferred_take();

    if (incident && progress_since(incident->epoch, incident->state.device))
        incident->is_error = false;
    return incident;
}

static bool tell_deferred(struct incident *incident, const struct ending *ending)
{
    bool printed = incident && publish_deferred(incident, ending);

    if (printed)
        worker_take_back_failure();
    incident_discard(incident);
    return printed;
}

static bool tell_for_worker(const struct ending *ending)
{
    int64_t time;
    struct snapshot *facts = workers_take_failure(&time);

    return facts && publish_for_worker(facts, time, ending);
}

const char *tell_host(bool whole)
{
    reports_wait(WAIT_AT_END);

    struct incident *incident = take_deferred();
    const char *text = publish_to_host(incident, whole);
    incident_discard(incident);
    return text;
}

void tell_afresh(void)
{
    incident_discard(deferred_take());
    forget_sightings();
    publish_afresh();
}

/* A static runtime turns some calls down without calling the driver, and only the driver's log hears of it. */
static bool tell_driver_log(const struct ending *ending)
{
    struct driver_message last;

    if (!driver_log_read(region, region->driver_message_count - 1, &last) || last.inside_call ||
        clock_now(CLOCK_MONOTONIC) - last.time > PROBE_LIFE || progress_since(last.epoch, NO_DEVICE) || !history_join())
        return false;

    struct incident *incident = take_incident(OCCASION_DRIVER_LOG, DEFERRED_PROBE, this_thread, NULL, NULL);
    if (!incident)
        return false;

    *APPEND(string, incident->details.driver_log) = last.text;
    incident->time = last.time;

    bool told = publish_deferred(incident, ending);
    incident_discard(incident);
    return told;
}

/* cuDNN aborts in the middle of a call when it can't load one of its parts. */
static bool tell_fatal_load(const struct ending *ending)
{
    struct thread *thread = this_thread;
    struct load load;

    if (!thread || thread->depth == 0 ||
        !loads_find_inside(OWN_REGION, thread->id, open_call(thread, 0)->sequence, &load))
        return false;

    struct incident *incident =
        take_incident(OCCASION_LOAD, ending->orderly ? IMMEDIATE : DEFERRED, thread, NULL, &load);
    if (!incident)
        return false;
    incident->is_error = true;

    bool told = publish_deferred(incident, ending);
    incident_discard(incident);
    return told;
}

/* Its thread may be waiting for a lock that this one has, such as the loader's, so what it has recorded must do. */
static void finish_report_for(struct thread *thread)
{
    struct incident *incident = take_briefly(thread, open_call(thread, 0));

    if (!incident)
        return;
    incident->is_error = classify_call(thread, &incident->state.call) == IMMEDIATE;
    devices_sample(&incident->devices, NULL, false);
    publish(incident);
    incident_discard(incident);
}

void tell_end_briefly(struct ending ending)
{
    reports_wait(WAIT_AT_END);
    pinpoint_end();
    if (region && !ending.signal)
        region->ending = ending.aborted ? ENDED_BY_ABORT : ENDED_BY_EXIT;
}

/* Returns whether one was printed. */
static bool tell_last_failure(const struct ending *ending)
{
    if (tell_fatal_load(ending))
        return true;

    struct incident *own = take_deferred();
    if (own && !is_probe(own->disposition))
        return tell_deferred(own, ending);
    if (tell_for_worker(ending)) {
        incident_discard(own);
        return true;
    }
    return tell_deferred(own, ending) || tell_driver_log(ending);
}

/* A signal may turn out not to end the process, as for the first of a container, so it leaves room for another end. */
static bool is_first_end(atomic_bool *has_happened, const struct ending *ending)
{
    return ending->signal ? !*has_happened : !atomic_exchange(has_happened, true);
}

/* Several threads may end the process at once, and a destructor may abort after an exit with 0. */
void tell_end(struct ending ending)
{
    struct thread *stalled = reports_wait(WAIT_AT_END);
    struct report *report = report_begin(NULL);
    bool is_first = is_first_end(&has_ended, &ending);
    bool is_first_failure = ending_is_failure(&ending) && is_first_end(&has_ended_in_failure, &ending);

    if (region && (is_first || is_first_failure)) {
        if (stalled)
            finish_report_for(stalled);
        if (region->trace_used)
            trace_flush();
        /* What is printed now comes after the program's own output, and so needs no reminder. */
        publish_end(&ending, is_first_failure && !tell_last_failure(&ending));
    }
    report_finish(report);
    tell_end_briefly(ending);
}

bool tell_now(struct thread *thread)
{
    if (tell_deferred(take_deferred(), NULL))
        return true;

    struct incident *incident = take_incident(OCCASION_ASKED, IMMEDIATE, thread, NULL, NULL);
    bool logged = incident && publish_snapshot(incident);
    incident_discard(incident);
    return logged;
}
