#include "region/reader.h"

#include "host/elf_file.h"

bool reader_lock(const struct region_reader *reader)
{
    return !reader->live || reader->live->lock();
}

void reader_unlock(const struct region_reader *reader)
{
    if (reader->live)
        reader->live->unlock();
}

static struct loaded_object unpack(const struct region *region, const struct mapped_object *mapped)
{
    return (struct loaded_object){.path = region->names + mapped->path,
                                  .name = region->names + mapped->name,
                                  .base = mapped->base,
                                  .start = mapped->start,
                                  .end = mapped->end,
                                  .reported_version = ""};
}

bool reader_object_at(const struct region_reader *reader, uint64_t address, struct loaded_object *object)
{
    const struct region *region = reader->region;

    if (reader->live)
        return reader->live->object_at(address, object);
    for (uint32_t i = region->object_count; i-- > 0;) {
        if (address >= region->objects[i].start && address < region->objects[i].end) {
            *object = unpack(region, &region->objects[i]);
            return true;
        }
    }
    return false;
}

struct loaded_object_list region_objects(const struct region *region)
{
    struct loaded_object_list objects = {0};

    for (uint32_t i = 0; i < region->object_count; i++) {
        if (region->objects[i].end)
            *APPEND(loaded_object, objects) = unpack(region, &region->objects[i]);
    }
    return objects;
}

void describe_code_address(struct native_frame *frame, const struct region_reader *reader, uint64_t return_address)
{
    /* One byte back is within the call, even if that is its function's last instruction. */
    uint64_t address = return_address - 1;
    struct loaded_object object;

    native_frame_init(frame)->offset = address;
    if (!reader_object_at(reader, address, &object))
        return;
    frame->offset -= object.base;
    frame->object = object.path;

    const char *symbol = reader->live ? reader->live->exported_function_at(address) : NULL;
    bool is_program =
        reader->live ? reader->live->is_in_program(address) : object.start == reader->region->objects[0].start;
    if (!symbol && is_program)
        symbol = elf_file_function_at(object.path, frame->offset);
    frame->symbol = symbol ? symbol : "";
}
