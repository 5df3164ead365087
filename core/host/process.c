#include "host/process.h"

#include "base/text.h"
#include "cuda/libraries.h"

struct loaded_object *loaded_object_append(struct loaded_object_list *list)
{
    struct loaded_object *items = list_make_room(list->items, list->count, &list->capacity, sizeof *items);
    struct loaded_object *object = items ? &(list->items = items)[list->count++] : &list->spare;

    list->lost_item |= !items;
    *object = (struct loaded_object){.path = "", .name = "", .reported_version = ""};
    return object;
}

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
