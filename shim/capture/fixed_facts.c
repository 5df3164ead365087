#include "capture/fixed_facts.h"

#include "base/arena.h"
#include "base/text.h"
#include "capture/identity.h"
#include "capture/machine.h"
#include "support/settings.h"

#include <string.h>

void fixed_facts_write(void)
{
    struct devices *devices = origin.black_box[0] ? arena_allocate(sizeof *devices) : NULL;

    if (!devices)
        return;

    cJSON *fixed_facts = cJSON_CreateObject();
    cJSON *facts = json_add(fixed_facts, "facts", cJSON_CreateObject());
    devices_sample(devices, NULL, false);
    json_add(fixed_facts, "process", describe_process());
    json_add_text(fixed_facts, "folder", log_folder());
    json_add_text(fixed_facts, "library_path", origin.library_path);
    json_add(facts, "gpus", describe_devices(devices));
    json_add(facts, "driver", describe_driver(devices));
    json_add(facts, "variables", describe_variables());
    json_add(facts, "limits", describe_limits());

    const char *text = json_finish(fixed_facts);
    if (region_lock()) {
        if (strlen(text) < sizeof region->fixed_facts)
            text_copy(region->fixed_facts, sizeof region->fixed_facts, text);
        region_unlock();
    }
}
