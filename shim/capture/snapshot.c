#include "capture/snapshot.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/fault.h"
#include "capture/machine.h"
#include "capture/own_region.h"
#include "capture/shortage.h"
#include "host/address_space.h"
#include "host/sources.h"
#include "support/settings.h"
#include "track/context.h"

#include <string.h>

static struct stacks driver_started_at;

/* With no unwinding, whose first use takes the loader's lock: the runtime is in the middle of its start-up. */
void capture_driver_start(uint64_t return_address)
{
    stacks_take(&driver_started_at, return_address, false);
}

void describe_ending(struct deferral_info *deferral, int64_t time, const struct ending *ending)
{
    deferral_info_init(deferral)->milliseconds = (clock_now(CLOCK_MONOTONIC) - time) / (SECOND / 1000);
    if (ending->signal)
        deferral->signal = ending->signal;
    else if (!ending->aborted)
        deferral->exit_status = KNOWN_INTEGER(ending->status);
}

static void describe_fork(struct fork_info *fork)
{
    if (!driver_start.ancestor)
        return;
    fork_info_init(fork)->ancestor = driver_start.ancestor;
    fork->started_by = api_name(driver_start.function);
    describe_stacks(&fork->started_at, &driver_started_at);
}

void capture_snapshot(struct snapshot *snapshot, struct incident *incident, const struct ending *ending)
{
    snapshot_init(snapshot);
    if (incident->is_preserved)
        call_details_from_text(&incident->details, incident->preserved_details);
    if (incident->details.present)
        snapshot_add_details(snapshot, &incident->details);
    if (!incident->devices.sampled)
        devices_sample(&incident->devices, NULL, !ending || ending->orderly);
    snapshot->occasion = incident->occasion;
    if (ending)
        describe_ending(&snapshot->deferred_until, incident->time, ending);
    snapshot->came_back = incident->came_back;
    snapshot_add_state(snapshot, OWN_REGION, &incident->state, incident->is_fresh);
    describe_fork(&snapshot->fork);
    capture_machine(snapshot, &incident->devices);
    capture_installation(snapshot, incident->state.has_load ? incident->state.load.caller : 0);
    snapshot->missing.nvml = incident->devices.nvml_missing;
    if (incident->has_stacks) {
        describe_stacks(&snapshot->stack, &incident->stacks);
        snapshot->missing.python_stack = text_or_empty(incident->stacks.python_missing);
    } else if (incident->occasion != OCCASION_DRIVER_LOG) {
        snapshot->missing.stack = "failures came faster than stacks are taken";
    }
    describe_shortage(snapshot, incident);
    if (region->faulted)
        describe_fault(snapshot);
    snapshot->starting_folder = origin.directory;
    describe_sources(snapshot, origin.time, !settings()->omit_source, read_host_mappings());
}

void capture_for_post_mortem(void)
{
    struct devices *devices = origin.black_box[0] ? arena_allocate(sizeof *devices) : NULL;
    struct process_context *context = devices ? arena_allocate(sizeof *context) : NULL;

    if (!context)
        return;
    devices_sample(devices, NULL, false);
    capture_process(&process_context_init(context)->process);
    capture_machine(snapshot_init(&context->facts), devices);
    describe_fork(&context->facts.fork);
    context->folder = text_or_empty(log_folder());
    context->facts.starting_folder = origin.directory;
    context->started = origin.time;
    context->omits_source = settings()->omit_source;
    context->library_path = origin.library_path;

    const char *text = process_context_to_text(context);
    if (region_lock()) {
        if (strlen(text) < sizeof region->fixed_facts)
            text_copy(region->fixed_facts, sizeof region->fixed_facts, text);
        region_unlock();
    }
}
