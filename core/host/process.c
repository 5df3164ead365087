#include "host/process.h"

#include "base/text.h"
#include "cuda/libraries.h"

DEFINE_APPEND(loaded_object, struct loaded_object,
              *item = ((struct loaded_object){.path = "", .name = "", .reported_version = ""}))

const struct loaded_object *loaded_object_at(const struct process_image *process, uint64_t address)
{
    EACH (object, process->objects) {
        if (address >= object->start && address < object->end)
            return object;
    }
    return NULL;
}

const struct loaded_object *loaded_object_matching(const struct process_image *process, const char *name_globs)
{
    EACH (object, process->objects) {
        if (text_matches(object->name, name_globs))
            return object;
    }
    return NULL;
}

const struct loaded_object *process_library(const struct process_image *process, enum library library)
{
    EACH (object, process->objects) {
        if (is_library(object->name, library))
            return object;
    }
    return NULL;
}

const char *program_path(const struct process_image *process)
{
    return process->objects.count ? process->objects.items[0].path : "";
}
