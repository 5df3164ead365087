#include "capture/incident.h"

#include "base/arena.h"
#include "base/rate.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/operands.h"
#include "capture/particulars.h"
#include "capture/versions.h"
#include "checker/check.h"
#include "host/resources.h"
#include "support/lock.h"
#include "track/context.h"
#include "track/history.h"
#include "track/loads.h"

#include <stdatomic.h>
#include <string.h>

/* Stacks and NVML are slow, so held failures get them once a second, after the first few. */
enum {
    STACKS_AT_ONCE = 64,
    SAMPLES_AT_ONCE = 4
};

static _Atomic(struct incident *) spare;

/* The slow facts of the last held failure that had any. */
static struct recent {
    struct lock lock;
    _Atomic int64_t stacks_paid_until;
    _Atomic int64_t samples_paid_until;
    uint64_t return_address;
    uint64_t request;
    struct stacks stacks;
    struct devices devices;
} recent;

void incident_discard(struct incident *incident)
{
    if (incident)
        pages_unmap(atomic_exchange(&spare, incident), sizeof *incident);
}

void incident_after_fork(void)
{
    lock_reset(&recent.lock);
    recent.stacks_paid_until = 0;
    recent.samples_paid_until = 0;
    recent.return_address = 0;
}

static void copy_ledgers(struct incident *incident)
{
    incident->mark[0] = '\0';
    if (region_lock()) {
        incident->device_bytes = region->device_bytes;
        incident->account_count = region->account_count;
        memcpy(incident->accounts, region->accounts, region->account_count * sizeof region->accounts[0]);
        memcpy(incident->mark, region->mark, sizeof incident->mark);
        region_unlock();
    }
    if (incident->kind == INCIDENT_CALL)
        incident->has_load = loads_find_inside(incident->thread, incident->call.sequence, &incident->load);
}

static bool depends_on_devices(int status)
{
    return status == CUDA_ERROR_OUT_OF_MEMORY || status == CUDA_ERROR_DEVICE_UNAVAILABLE;
}

/* Free memory and other processes are the facts about the GPUs that can't wait for the end. */
static void take_slow_facts_sparingly(struct incident *incident, const struct thread *thread, uint64_t return_address)
{
    bool needs_devices =
        incident->kind == INCIDENT_CALL && failed_with_any(thread, &incident->call, depends_on_devices);
    uint64_t request = incident->kind == INCIDENT_CALL ? call_bytes_requested(&incident->call) : 0;

    /* The holder may be waiting for the loader's lock, which this thread may have. */
    if (!lock_take(&recent.lock, 0))
        return;

    bool slow = rate_allows(&recent.stacks_paid_until, STACKS_AT_ONCE, SECOND, incident->time);
    if (slow) {
        stacks_take(&recent.stacks, return_address, true);
        recent.return_address = return_address;
        recent.request = request;
    }
    /* A retry of the same request is from the same place. */
    incident->has_stacks = slow || (request && recent.request == request && recent.return_address == return_address);
    if (incident->has_stacks)
        incident->stacks = recent.stacks;
    if (needs_devices) {
        if (rate_allows(&recent.samples_paid_until, SAMPLES_AT_ONCE, SECOND, incident->time))
            devices_sample(&recent.devices, thread, true);
        devices_bring_forward(&recent.devices);
        memcpy(&incident->devices, &recent.devices,
               (size_t)((char *)&recent.devices.gpus[recent.devices.count] - (char *)&recent.devices));
    }
    lock_release(&recent.lock);
}

/* A context that can't be made on another GPU leaves the thread on the one that it had. */
static int device_concerned(const struct thread *thread, const struct call *call)
{
    for (int i = 0; call && i <= thread->inside_count; i++) {
        const struct call *failed = i < thread->inside_count ? &thread->inside[i] : call;

        if (failed->meaning.role == ROLE_CHOOSES_DEVICE && (unsigned)operand(failed, 0) < MOST_DEVICES)
            return (int)operand(failed, 0);
    }
    return thread->device;
}

static void keep_particulars(struct incident *incident, cJSON *particulars)
{
    const char *text = json_finish(particulars);

    text_copy(incident->particulars, sizeof incident->particulars,
              strlen(text) < sizeof incident->particulars ? text : "");
}

cJSON *incident_particulars(const struct incident *incident)
{
    return incident->particulars[0] ? cJSON_Parse(incident->particulars) : cJSON_CreateObject();
}

void incident_add(struct incident *incident, const char *name, cJSON *fact)
{
    cJSON *particulars = incident_particulars(incident);

    json_add(particulars, name, fact);
    keep_particulars(incident, particulars);
}

static void take_particulars(struct incident *incident, const struct thread *thread, const struct call *call)
{
    struct request request = {.pointer_mode = UNKNOWN_POINTER_MODE};
    cJSON *particulars = cJSON_CreateObject();

    if (call && incident->kind != INCIDENT_OUTCOME) {
        describe_particulars(particulars, thread, call, incident->has_stacks);
        if (check_knows(call->function))
            request_of_call(&request, call, NULL);
    }
    if (incident->has_stacks && incident->kind == INCIDENT_CALL) {
        struct resource_use resources;

        describe_resources(&resources);
        json_add(particulars, "resources", cJSON_Parse(resource_use_to_text(&resources)));
    }
    incident->pointer_mode = request.pointer_mode;
    incident->matmul = request.matmul;
    keep_particulars(incident, particulars);
}

static struct incident *copy_record(enum incident_kind kind, enum disposition disposition, const struct thread *thread,
                                    const struct call *call)
{
    struct incident *incident = atomic_exchange(&spare, NULL);

    if (!incident && !(incident = pages_map(sizeof *incident)))
        return NULL;
    memset(incident, 0, offsetof(struct incident, mark));
    incident->kind = kind;
    incident->disposition = disposition;
    incident->time = clock_now(CLOCK_MONOTONIC);
    incident->epoch = ++region->epoch;
    incident->thread = thread->id;
    incident->device = device_concerned(thread, call);
    incident->has_context = thread->context_known && thread->device == incident->device;
    incident->devices.sampled = false;
    incident->has_call = call;
    if (call)
        incident->call = *call;
    if (call && kind != INCIDENT_OUTCOME) {
        incident->inside_count = thread->inside_count;
        memcpy(incident->inside, thread->inside, thread->inside_count * sizeof thread->inside[0]);
    }
    copy_ledgers(incident);
    return incident;
}

struct incident *incident_take_briefly(const struct thread *thread, const struct call *call)
{
    struct incident *incident = copy_record(INCIDENT_CALL, DEFERRED_REPEAT, thread, call);

    if (incident) {
        incident->pointer_mode = UNKNOWN_POINTER_MODE;
        incident->matmul = (struct matmul){0};
        incident->particulars[0] = '\0';
    }
    return incident;
}

struct incident *incident_take(enum incident_kind kind, enum disposition disposition, struct thread *thread,
                               const struct call *call, const struct load *load)
{
    if ((kind == INCIDENT_CALL || kind == INCIDENT_CHECK) && !region->faulted)
        context_refresh(thread);

    struct incident *incident = copy_record(kind, disposition, thread, call);
    if (!incident)
        return NULL;
    if (load) {
        incident->load = *load;
        incident->has_load = true;
    }
    incident->history_count = history_copy(thread, incident->history, HISTORY_LENGTH);

    const struct call *present = kind == INCIDENT_OUTCOME ? open_call(thread, 0) : call;
    uint64_t return_address = present ? present->return_address : load ? load->caller : 0;
    if (disposition == IMMEDIATE) {
        stacks_take(&incident->stacks, return_address, true);
        incident->has_stacks = true;
        devices_sample(&incident->devices, thread, true);
    } else if (kind != INCIDENT_DRIVER_LOG) {
        take_slow_facts_sparingly(incident, thread, return_address);
    }
    if (incident->has_stacks)
        versions_ask(NULL);
    take_particulars(incident, thread, call);
    return incident;
}
