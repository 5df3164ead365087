/* Only the calling thread's frames are read. It is waiting for us, so they hold still; other threads' would not. */
#include "capture/python.h"

#include "base/text.h"
#include "python/code.h"
#include "python/frames.h"

enum {
    LONGEST_PYTHON_NAME = 2 * KIB
};

/* Frames that follow one another often share a name, so `previous`, the same name of the last frame, may serve again.
 */
static bool add_name(struct python_stack *stack, const struct python_reader *reader, uint64_t string,
                     const uint16_t *previous, uint16_t *offset)
{
    char *name = stack->names + stack->names_used;

    if (sizeof stack->names - stack->names_used < LONGEST_PYTHON_NAME ||
        !python_read_string(reader, string, name, LONGEST_PYTHON_NAME))
        return false;
    if (previous && text_equal(name, stack->names + *previous)) {
        *offset = *previous;
    } else {
        *offset = (uint16_t)stack->names_used;
        stack->names_used += strlen(name) + 1;
    }
    return true;
}

static bool add_frame(struct python_stack *stack, const struct python_reader *reader, const struct python_frame *frame)
{
    struct python_place *place = &stack->frames[stack->count];
    const struct python_place *previous = stack->count ? place - 1 : NULL;
    struct python_code code;

    if (!python_read_code(reader, frame->code, &code) ||
        !add_name(stack, reader, code.file, previous ? &previous->file : NULL, &place->file) ||
        !add_name(stack, reader, code.name, previous ? &previous->function : NULL, &place->function))
        return false;
    place->line = python_line(reader, &code, frame->instruction);
    stack->count++;
    return true;
}

static const char *take_stack(struct python_stack *stack, const struct interpreter *python)
{
    static const char not_running[] = "Python is not running";
    const struct python_reader reader = interpreter_careful_reader(python);
    struct python_frame frames[MOST_PYTHON_FRAMES];

    if (!python->is_initialized())
        return not_running;

    const uint64_t thread_state = (uint64_t)python->this_thread_state();
    if (!thread_state)
        return "this thread runs no Python code";

    const struct python_list walked = python_walk(&reader, thread_state, frames, MOST_PYTHON_FRAMES);
    while (stack->count < walked.count && add_frame(stack, &reader, &frames[stack->count]))
        continue;
    if (!python->is_initialized()) {
        stack->count = 0;
        return not_running;
    }
    return stack->count == 0 && (walked.count || walked.end == PYTHON_BROKEN) ? "its frames can't be read" : NULL;
}

const char *python_stack_take(struct python_stack *stack)
{
    struct interpreter python;

    stack->count = 0;
    stack->names_used = 0;
    if (!interpreter_enter(&python))
        return python.problem;

    const char *reason = take_stack(stack, &python);
    interpreter_leave(&python);
    return reason;
}
