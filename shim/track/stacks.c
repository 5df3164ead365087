#include "track/stacks.h"

#include "track/history.h"
#include "track/native_stack.h"
#include "track/python_stack.h"

OFTEN uint32_t stack_note(struct thread *thread)
{
    const struct call *outermost = open_call(thread, 0);
    struct stack_notes *notes = &thread->stack_notes;

    if (notes->call != outermost->sequence) {
        notes->id = python_stack_note(outermost->time);
        if (notes->id == NO_STACK)
            notes->id = native_stack_note(thread);
        notes->call = outermost->sequence;
    }
    return notes->id;
}
