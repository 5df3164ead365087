/* libcuda.so.1: the settings for core dumps, and what a dump does to a fault. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "driver_state.h"

enum {
    CU_COREDUMP_ENABLE_ON_EXCEPTION = 1,
    CU_COREDUMP_FILE = 5,
    CU_COREDUMP_GENERATION_FLAGS = 7,
    CU_COREDUMP_MAX = 8,
    CU_COREDUMP_SKIP_ABORT = 1 << 4,
    LARGEST_VALUE = 1024,
};

static char values[CU_COREDUMP_MAX][LARGEST_VALUE] = {[CU_COREDUMP_FILE] = "default.nvcudmp"};

int cuCoredumpGetAttributeGlobal(int attribute, void *value, size_t *size)
{
    ENTER(NEEDS_REAL_DRIVER);
    if ((unsigned)attribute >= CU_COREDUMP_MAX || *size > LARGEST_VALUE)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(value, values[attribute], *size);
    return CUDA_SUCCESS;
}

int cuCoredumpSetAttributeGlobal(int attribute, void *value, size_t *size)
{
    ENTER(NEEDS_REAL_DRIVER);
    if ((unsigned)attribute >= CU_COREDUMP_MAX || *size > LARGEST_VALUE)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(values[attribute], value, *size);
    return CUDA_SUCCESS;
}

enum dump_outcome write_core_dump(void)
{
    const char *source = text_setting("SIMULATED_CORE_DUMP", NULL);
    const char *path = text_setting("CUDA_COREDUMP_FILE", values[CU_COREDUMP_FILE]);

    if (!source || !number_setting("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", *values[CU_COREDUMP_ENABLE_ON_EXCEPTION]))
        return NO_DUMP;

    bool (*write_dump)(const char *, const char *) =
        dlsym(dlopen("libcudadebugger.so.1", RTLD_NOW), "simulated_write_dump");
    if (!write_dump(source, path))
        return DUMP_FAILED;
    if (!(*values[CU_COREDUMP_GENERATION_FLAGS] & CU_COREDUMP_SKIP_ABORT) &&
        !strstr(text_setting("CUDA_COREDUMP_GENERATION_FLAGS", ""), "skip_abort"))
        abort();
    return DUMP_WRITTEN;
}
