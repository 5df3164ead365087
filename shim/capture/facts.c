#include "capture/facts.h"

#include "base/system.h"
#include "capture/calls.h"
#include "capture/kernels.h"
#include "capture/ledgers.h"
#include "capture/machine.h"
#include "capture/operands.h"
#include "capture/pinpoint.h"
#include "checker/check.h"
#include "track/context.h"
#include "track/loads.h"

static struct stacks driver_started_at;

/* With no unwinding, whose first use takes the loader's lock: the runtime is in the middle of its start-up. */
void gather_note_driver_start(uint64_t return_address)
{
    stacks_take(&driver_started_at, return_address, false);
}

void add_ending(cJSON *facts, int64_t time, const struct ending *ending)
{
    cJSON *end = json_add(facts, "held_until", cJSON_CreateObject());

    json_add_integer(end, "milliseconds", (clock_now(CLOCK_MONOTONIC) - time) / (SECOND / 1000));
    if (ending->signal)
        json_add_integer(end, "signal", ending->signal);
    else if (!ending->aborted)
        json_add_integer(end, "exit_status", ending->status);
}

static void add_failure(cJSON *facts, const struct incident *incident, const struct ending *ending)
{
    static const char kinds[][12] = {"call", "load", "foreseen", "asked", "check", "outcome", "driver_log"};
    bool fresh = incident->disposition == IMMEDIATE && incident->kind != INCIDENT_OUTCOME;

    json_add_text(facts, "occasion", kinds[incident->kind]);
    if (incident->has_call) {
        cJSON *call =
            json_add(facts, "call", describe_call(cJSON_CreateObject(), &incident->call, incident->thread, fresh));

        json_add_integer(call, "device_bytes", incident->device_bytes);
        json_add_text(call, "pointer_mode", api_value_name(ENUM_cublasPointerMode, incident->pointer_mode));
        if (incident->call.meaning.library == LIBRARY_CUBLASLT && check_knows(incident->call.function))
            json_add(call, "matmul", describe_matmul(&incident->matmul));
    }

    cJSON *inside = json_add(facts, "inside", cJSON_CreateArray());
    for (int i = 0; i < incident->inside_count; i++)
        json_append(inside, describe_call(cJSON_CreateObject(), &incident->inside[i], incident->thread, false));
    if (incident->device != NO_DEVICE)
        json_add_integer(facts, "device", incident->device);
    json_add(facts, "has_context", cJSON_CreateBool(incident->has_context));
    if (ending)
        add_ending(facts, incident->time, ending);
}

static cJSON *describe_fork(void)
{
    cJSON *fork = cJSON_CreateObject();

    json_add_integer(fork, "ancestor", driver_start.ancestor);
    json_add_text(fork, "started_by", api_name(driver_start.function));
    json_add(fork, "started_at", describe_stacks(&driver_started_at));
    return fork;
}

static cJSON *describe_missing(const struct incident *incident)
{
    cJSON *missing = cJSON_CreateObject();

    json_add_text(missing, "nvml", incident->devices.nvml_missing);
    if (incident->has_stacks)
        json_add_text(missing, "python_stack", incident->stacks.python_missing);
    else if (incident->kind != INCIDENT_DRIVER_LOG)
        json_add_text(missing, "stack", "failures came faster than stacks are taken");
    if (region->incomplete)
        json_add_text(missing, "ledger",
                      "it was full, began late or stayed locked, so some allocations or kernel names are not in it");
    return missing;
}

cJSON *gather_facts(struct incident *incident, const struct ending *ending)
{
    cJSON *facts = incident_particulars(incident);

    if (!incident->devices.sampled)
        devices_sample(&incident->devices, NULL, !ending || ending->orderly);

    add_failure(facts, incident, ending);
    json_add_text(facts, "mark", incident->mark);
    if (incident->has_stacks)
        json_add(facts, "stack", describe_stacks(&incident->stacks));
    json_add(facts, "owners", describe_owners(incident->accounts, incident->account_count));
    json_add(facts, "kernels", describe_unfinished_kernels(incident->device));
    json_add(facts, "capture", describe_capture(incident->thread));
    json_add(facts, "live_handles", describe_handle_counts());
    json_add(facts, "hoard", describe_hoard(incident->device));
    if (driver_start.ancestor)
        json_add(facts, "fork", describe_fork());

    struct snapshot snapshot;
    capture_machine(snapshot_init(&snapshot), &incident->devices);
    if (incident->has_load)
        describe_load(&snapshot.load, &incident->load);
    describe_failed_loads(&snapshot.failed_loads);
    capture_installation(&snapshot, incident->has_load ? incident->load.caller : 0);
    json_add_members(facts, snapshot_to_text(&snapshot),
                     "gpus driver libraries copies failed_loads load frameworks variables limits files");
    json_add(facts, "history", describe_history(incident->history, incident->history_count, incident->thread));

    cJSON *missing = json_add(facts, "missing", describe_missing(incident));
    if (region->faulted) {
        json_add(facts, "operations", describe_operations(incident->device));
        describe_culprit(facts, missing);
    }
    return facts;
}
