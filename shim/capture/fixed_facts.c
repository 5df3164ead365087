#include "capture/fixed_facts.h"

#include "base/arena.h"
#include "base/text.h"
#include "capture/devices.h"
#include "capture/machine.h"
#include "support/settings.h"

#include <string.h>

void fixed_facts_write(void)
{
    struct devices *devices = origin.black_box[0] ? arena_allocate(sizeof *devices) : NULL;

    if (!devices)
        return;

    struct process_context context;
    process_context_init(&context);
    devices_sample(devices, NULL, false);
    capture_process(&context.process);
    capture_machine(snapshot_init(&context.facts), devices);
    context.folder = text_or_empty(log_folder());
    context.library_path = origin.library_path;

    const char *text = process_context_to_text(&context);
    if (region_lock()) {
        if (strlen(text) < sizeof region->fixed_facts)
            text_copy(region->fixed_facts, sizeof region->fixed_facts, text);
        region_unlock();
    }
}
