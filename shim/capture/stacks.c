#include "capture/stacks.h"

#include "base/text.h"
#include "host/elf_file.h"
#include "support/signals.h"
#include "support/unloading.h"
#include "track/objects.h"

#include <execinfo.h>

void stacks_take(struct stacks *stacks, uint64_t return_address, bool unwind)
{
    const struct object *shim = object_at((uintptr_t)stacks_take);
    /* backtrace would load the system's libgcc, and a library that is loaded later may need its own. It also
     * allocates at its first call, and takes the loader's lock. */
    int count = unwind && !must_be_signal_safe && object_matching("libgcc_s.so*")
                    ? backtrace(stacks->native, COUNT(stacks->native))
                    : 0;
    int first = 0;

    while (return_address && first < count && stacks->native[first] != (void *)return_address)
        first++;
    stacks->native[0] = (void *)return_address;
    stacks->native_count = return_address ? 1 : 0;
    for (int i = first + 1; i < count; i++) {
        if (object_at((uintptr_t)stacks->native[i]) != shim)
            stacks->native[stacks->native_count++] = stacks->native[i];
    }
    stacks->python_missing = python_stack_take(&stacks->python);
}

static const char *exported_function_at(const struct object *object, uint64_t address)
{
    if (!unloading_put_off())
        return NULL;

    const char *name = object->loaded ? object_function_at(object, address) : NULL;
    const char *copy = name ? text_format("%s", name) : NULL;
    unloading_allow();
    return copy;
}

cJSON *describe_code_address(uint64_t return_address)
{
    /* One byte back is within the call, even if that is its function's last instruction. */
    uint64_t address = return_address - 1;
    const struct object *object = object_at(address);
    cJSON *frame = cJSON_CreateObject();

    json_add(frame, "offset", json_address(object ? address - object->base : address));
    if (!object)
        return frame;
    json_add_text(frame, "object", object->path);

    const char *symbol = exported_function_at(object, address);
    if (!symbol && object->is_program)
        symbol = elf_file_function_at(object->path, address - object->base);
    json_add_text(frame, "symbol", symbol);
    return frame;
}

static cJSON *describe_python_frame(const struct python_stack *stack, const struct python_place *place)
{
    cJSON *frame = cJSON_CreateObject();

    json_add(frame, "file", json_text(stack->names + place->file));
    json_add_integer(frame, "line", place->line);
    json_add_text(frame, "function", stack->names + place->function);
    return frame;
}

cJSON *describe_stacks(const struct stacks *stacks)
{
    cJSON *described = cJSON_CreateObject();
    cJSON *native = json_add(described, "native", cJSON_CreateArray());
    cJSON *python = json_add(described, "python", cJSON_CreateArray());

    for (int i = 0; i < stacks->native_count; i++)
        json_append(native, describe_code_address((uint64_t)stacks->native[i]));
    for (int i = 0; i < stacks->python.count; i++)
        json_append(python, describe_python_frame(&stacks->python, &stacks->python.frames[i]));
    return described;
}
