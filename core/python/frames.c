#include "python/frames.h"

#include "python/cycle.h"

enum {
    CODE_UNIT = 2,
    /* The interpreter puts two or three frames of its own between two of the program's. */
    MOST_HIDDEN_IN_A_ROW = 32
};

enum frame_kind {
    FRAME_SHOWN,
    FRAME_HIDDEN,
    FRAME_BROKEN,
};

ALWAYS_INLINE bool read_code_address(const struct python_reader *reader, uint64_t frame, uint64_t *code)
{
    const struct python_layout *layout = reader->layout;
    uint64_t reference;
    uint64_t type;

    if (!PYTHON_READ(reader, reference, frame, layout->frame.code))
        return false;
    *code = reference & ~(uint64_t)layout->frame.code_tags;
    return PYTHON_READ(reader, type, *code, layout->object.type) && type == reader->code_type;
}

/* Up to 3.10 a frame is a PyFrameObject, which has the number of its instruction. */
ALWAYS_INLINE enum frame_kind read_frame_object(const struct python_reader *reader, uint64_t frame,
                                                struct python_frame *out)
{
    const struct python_layout *layout = reader->layout;
    int32_t number;

    if (!read_code_address(reader, frame, &out->code) ||
        !PYTHON_READ(reader, number, frame, layout->frame.instruction) || number > INT32_MAX / CODE_UNIT)
        return FRAME_BROKEN;
    out->instruction = number < 0 ? -1 : number * layout->frame.instruction_unit;
    return FRAME_SHOWN;
}

/* In a free-threaded 3.14, threads other than the first run their own copies of the bytecode. */
ALWAYS_INLINE bool find_bytecode(const struct python_reader *reader, uint64_t frame, uint64_t code, uint64_t *bytecode)
{
    const struct python_layout *layout = reader->layout;
    uint32_t copy = 0;
    uint64_t copies;

    *bytecode = code + layout->code.bytecode;
    if (layout->frame.bytecode_copy && !PYTHON_READ(reader, copy, frame, layout->frame.bytecode_copy))
        return false;
    return copy == 0 ||
           (PYTHON_READ(reader, copies, code, layout->code.bytecode_copies) &&
            PYTHON_READ(reader, *bytecode, copies, layout->bytecode_copies.entries + copy * sizeof copies));
}

/* From 3.11 it is a _PyInterpreterFrame, which points into the bytecode. Tracebacks leave out those that the
 * interpreter pushes for itself, and those that are incomplete because their function's prologue has not ended. */
ALWAYS_INLINE enum frame_kind read_interpreter_frame(const struct python_reader *reader, uint64_t frame,
                                                     struct python_frame *out)
{
    const struct python_layout *layout = reader->layout;
    uint8_t owner;
    uint64_t instruction;
    uint64_t bytecode;
    int32_t first_traceable;
    uint64_t units;

    if (!PYTHON_READ(reader, owner, frame, layout->frame.owner))
        return FRAME_BROKEN;
    if (owner >= layout->frame.first_internal_owner)
        return FRAME_HIDDEN;
    if (!read_code_address(reader, frame, &out->code) || !find_bytecode(reader, frame, out->code, &bytecode) ||
        !PYTHON_READ(reader, instruction, frame, layout->frame.instruction) ||
        !PYTHON_READ(reader, first_traceable, out->code, layout->code.first_traceable) ||
        !PYTHON_READ(reader, units, out->code, layout->object.length))
        return FRAME_BROKEN;

    const int64_t offset = (int64_t)(instruction - bytecode);
    if (offset < -CODE_UNIT || offset > INT32_MAX)
        return FRAME_BROKEN;
    if (owner != layout->frame.generator_owner && offset < (int64_t)first_traceable * CODE_UNIT)
        return FRAME_HIDDEN;
    out->instruction = (int32_t)offset;
    return offset < 0 || (uint64_t)offset / CODE_UNIT < units ? FRAME_SHOWN : FRAME_BROKEN;
}

ALWAYS_INLINE bool find_innermost_frame(const struct python_reader *reader, uint64_t thread_state, uint64_t *frame)
{
    const struct python_layout *layout = reader->layout;
    uint64_t holder = thread_state;

    if (layout->thread.c_frame && !PYTHON_READ(reader, holder, thread_state, layout->thread.c_frame))
        return false;
    return PYTHON_READ(reader, *frame, holder, layout->thread.frame);
}

/* When `frames` is full, the last `outer` of them make way for those further out, and `omitted` counts them. */
ALWAYS_INLINE struct python_list walk(const struct python_reader *reader, uint64_t thread_state,
                                      struct python_frame *restrict frames, int capacity, int outer, uint32_t *omitted)
{
    const struct python_layout *layout = reader->layout;
    struct cycle_check cycle = {0};
    int count = 0;
    int hidden = 0;
    uint64_t frame;

    if (!find_innermost_frame(reader, thread_state, &frame))
        return (struct python_list){0, PYTHON_BROKEN};
    while (frame) {
        struct python_frame found = {0};
        enum frame_kind kind = layout->frame.instruction_unit ? read_frame_object(reader, frame, &found)
                                                              : read_interpreter_frame(reader, frame, &found);

        hidden = kind == FRAME_HIDDEN ? hidden + 1 : 0;
        if (RARELY(kind == FRAME_BROKEN || hidden > MOST_HIDDEN_IN_A_ROW || closes_cycle(&cycle, frame)))
            return (struct python_list){count, PYTHON_BROKEN};
        if (kind == FRAME_SHOWN) {
            if (count >= capacity) {
                if (outer == 0 || ++*omitted > PYTHON_MOST_FRAMES)
                    return (struct python_list){count, PYTHON_TRUNCATED};
                memmove(&frames[count - outer], &frames[count - outer + 1], (outer - 1) * sizeof found);
                count--;
            }
            frames[count++] = found;
        }
        if (!PYTHON_READ(reader, frame, frame, layout->frame.previous))
            return (struct python_list){count, PYTHON_BROKEN};
    }
    return (struct python_list){count, PYTHON_COMPLETE};
}

struct python_list python_walk(const struct python_reader *reader, uint64_t thread_state, struct python_frame *frames,
                               int capacity)
{
    if (reader->memory.read)
        return walk(reader, thread_state, frames, capacity, 0, NULL);

    /* The compiler can see that this reader has no `read`, so it makes a second walk in which each read is one load. */
    const struct python_reader direct = {.layout = reader->layout, .code_type = reader->code_type};
    return walk(&direct, thread_state, frames, capacity, 0, NULL);
}

struct python_list python_walk_ends(const struct python_reader *reader, uint64_t thread_state,
                                    struct python_frame *frames, int inner, int outer, uint32_t *omitted)
{
    *omitted = 0;
    return walk(reader, thread_state, frames, inner + outer, outer, omitted);
}
