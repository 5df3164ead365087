/* Reads CPython's memory, in this process or another. Nothing in this folder writes to the interpreter, calls it,
 * locks, allocates or keeps any state, so all of it may be called without the GIL and in a signal handler. */
#pragma once

#include "base/base.h"
#include "python/layout.h"

#include <string.h>

/* What tells one CPython from another, and where it is loaded. */
struct python_build {
    uint32_t version; /* as in sys.hexversion */
    bool free_threaded;
    bool debug;
    uint64_t code_type; /* the address of PyCode_Type */
    uint64_t runtime;   /* of _PyRuntime, which is needed from 3.13 */
};

/* A way to read memory. `read` copies all `size` bytes, or returns false.
 *
 * With no `read`, addresses are followed directly, with no system call and no check. That is safe only for the frames
 * of the calling thread, in a call that Python made: a signal may arrive while a frame is half built. */
struct python_memory {
    bool (*read)(void *context, void *buffer, uint64_t address, size_t size);
    void *context;
};

/* Reads through the kernel, which refuses a bad address. It needs the right to trace the process, but does not stop
 * it. Some sandboxes end a process for this system call, so the shim must not make it unasked. */
struct python_memory python_memory_of_process(int process);

struct python_reader {
    struct python_memory memory;
    const struct python_layout *layout;
    uint64_t code_type;
    uint64_t threads_offset;
};

/* Returns why this build can't be read, or NULL. */
const char *python_reader_open(struct python_reader *reader, const struct python_build *build,
                               struct python_memory memory);

ALWAYS_INLINE bool python_read(const struct python_memory *memory, void *buffer, uint64_t address, size_t size)
{
    if (memory->read)
        return memory->read(memory->context, buffer, address, size);
    return address && memcpy(buffer, (const void *)address, size);
}

/* Fills `variable`, which must have the size of the member that lies `offset` bytes into the struct at `address`. */
#define PYTHON_READ(reader, variable, address, offset) \
    ((address) && python_read(&(reader)->memory, &(variable), (address) + (offset), sizeof(variable)))

/* How a list of frames or of threads ended. */
enum python_end {
    PYTHON_COMPLETE,
    PYTHON_TRUNCATED, /* there are more than there was room for */
    PYTHON_BROKEN,    /* at something that can't be read or makes no sense, as when it changes meanwhile */
};

struct python_list {
    int count;
    enum python_end end;
};
