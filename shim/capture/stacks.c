#include "capture/stacks.h"

#include "capture/own_region.h"
#include "support/signals.h"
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

void describe_stacks(struct stack_trace *described, const struct stacks *stacks)
{
    const struct python_stack *python = &stacks->python;

    stack_trace_init(described);
    for (int i = 0; i < stacks->native_count; i++)
        describe_code_address(APPEND(native_frame, described->native), OWN_REGION, (uint64_t)stacks->native[i]);
    for (int i = 0; i < python->count; i++) {
        struct python_frame_info *frame = APPEND(python_frame_info, described->python);

        frame->file = python->names + python->frames[i].file;
        frame->line = python->frames[i].line;
        frame->function = python->names + python->frames[i].function;
    }
}
