#include "report/backdrop.h"

#include "base/arena.h"
#include "base/settings.h"
#include "base/text.h"
#include "gather/machine.h"
#include "report/log.h"

#include <string.h>

void backdrop_write(void)
{
    struct devices *devices = origin.black_box[0] ? arena_allocate(sizeof *devices) : NULL;

    if (!devices)
        return;

    cJSON *backdrop = cJSON_CreateObject();
    cJSON *facts = json_add(backdrop, "facts", cJSON_CreateObject());
    devices_sample(devices, NULL, false);
    json_add(backdrop, "process", log_process());
    json_add_text(backdrop, "folder", log_folder());
    json_add_text(backdrop, "library_path", origin.library_path);
    json_add(facts, "gpus", describe_devices(devices));
    json_add(facts, "driver", describe_driver(devices));
    json_add(facts, "variables", describe_variables());
    json_add(facts, "limits", describe_limits());

    const char *text = json_finish(backdrop);
    if (region_lock()) {
        if (strlen(text) < sizeof region->backdrop)
            text_copy(region->backdrop, sizeof region->backdrop, text);
        region_unlock();
    }
}
