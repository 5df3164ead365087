#include "track/clock.h"

#include "base/processor.h"
#include "track/objects.h"

int (*_Atomic clock_reader)(clockid_t clock, struct timespec *time) = clock_gettime;

/* Another preload may fake the time, or watch who asks for it. Then all of our times must come from it. */
void clock_start(void)
{
    const struct object *library = object_at((uintptr_t)clock_reader);
    __typeof__(&clock_gettime) in_kernel;

    if (library && library == object_matching("libc.so.*") &&
        FIND_FUNCTION(in_kernel, object_matching("linux-vdso.so.*"), VDSO_CLOCK))
        clock_reader = in_kernel;
}
