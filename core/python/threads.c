#include "python/threads.h"

#include "python/cycle.h"

static bool read_thread(const struct python_reader *reader, uint64_t interpreter, uint64_t state,
                        struct python_thread *thread)
{
    const struct python_layout *layout = reader->layout;
    uint64_t owner;
    uint64_t native_id = 0;

    if (!PYTHON_READ(reader, owner, state, layout->thread.interpreter) || owner != interpreter ||
        (layout->thread.native_id && !PYTHON_READ(reader, native_id, state, layout->thread.native_id)))
        return false;
    *thread = (struct python_thread){.state = state, .native_id = (int)native_id};
    return PYTHON_READ(reader, thread->pthread, state, layout->thread.pthread);
}

struct python_list python_threads(const struct python_reader *reader, uint64_t interpreter,
                                  struct python_thread *threads, int capacity)
{
    struct cycle_check cycle = {0};
    int count = 0;
    uint64_t state;

    if (!PYTHON_READ(reader, state, interpreter, reader->threads_offset))
        return (struct python_list){0, PYTHON_BROKEN};
    for (; state; count++) {
        if (count >= capacity)
            return (struct python_list){count, PYTHON_TRUNCATED};
        if (closes_cycle(&cycle, state) || !read_thread(reader, interpreter, state, &threads[count]) ||
            !PYTHON_READ(reader, state, state, reader->layout->thread.next))
            return (struct python_list){count, PYTHON_BROKEN};
    }
    return (struct python_list){count, PYTHON_COMPLETE};
}
