#include "python/reader.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static bool read_process(void *process, void *buffer, uint64_t address, size_t size)
{
    const struct iovec local = {buffer, size};
    const struct iovec remote = {(void *)address, size};
    const int saved_errno = errno;
    long copied = syscall(SYS_process_vm_readv, (long)process, &local, 1L, &remote, 1L, 0L);

    errno = saved_errno;
    return copied == (long)size;
}

struct python_memory python_memory_of_process(int process)
{
    return (struct python_memory){read_process, (void *)(long)process};
}

const char *python_reader_open(struct python_reader *reader, const struct python_build *build,
                               struct python_memory memory)
{
    const struct python_layout *layout = python_layout_of(build->version, build->free_threaded);
    uint64_t code_size;

    if (!layout)
        return "cudiag does not know this version of Python";
    if (build->debug)
        return "this is a debug build of Python";

    *reader = (struct python_reader){memory, layout, build->code_type, layout->interpreter.threads};
    if (!PYTHON_READ(reader, code_size, build->code_type, layout->type.basic_size) ||
        (layout->runtime.threads_offset &&
         !PYTHON_READ(reader, reader->threads_offset, build->runtime, layout->runtime.threads_offset)))
        return "Python's memory can't be read";
    /* A fork of CPython, or a build that traces references, has the same version and larger objects. */
    if (code_size != layout->code.basic_size)
        return "this build of Python is not laid out as CPython is";
    return NULL;
}
