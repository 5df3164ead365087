#include "intercept/mlockall.h"

#include "base/system.h"
#include "track/region.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOCK_ALL_ON_FAULT = 4, /* MCL_ONFAULT and MLOCK_ONFAULT, since Linux 4.4 */
    LOCK_ON_FAULT = 1
};

/* The kernel refuses a process whose address space is larger than its limit, unless it is privileged. Locking on fault
 * asks it just that, and fills in nothing. */
static bool would_be_allowed(int (*lock_all)(int), int flags)
{
    struct rlimit limit;

    if (lock_all(flags | LOCK_ALL_ON_FAULT) == 0)
        return true;
    if (errno != ENOMEM)
        return false;

    int64_t used = address_space_used();
    return used > 0 && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && (rlim_t)used - sizeof *region <= limit.rlim_cur;
}

/* Like mlockall, this passes over a mapping that can't be filled in. */
static void lock_range(uintptr_t start, uintptr_t end, int flags)
{
    if (start >= end)
        return;
    if (flags & LOCK_ALL_ON_FAULT)
        syscall(SYS_mlock2, start, end - start, LOCK_ON_FAULT);
    else
        mlock((void *)start, end - start);
}

/* Each line of /proc/self/maps begins with START-END and a space. Its other words are of no interest. */
static void lock_mappings(int maps, int flags)
{
    const uintptr_t page_size = (uintptr_t)getpagesize();
    const uintptr_t region_start = (uintptr_t)region;
    const uintptr_t region_end = region_start + (sizeof *region + page_size - 1) / page_size * page_size;
    char piece[1 * KIB];
    char line[64];
    size_t length = 0;

    for (long count; (count = syscall(SYS_read, maps, piece, sizeof piece)) > 0;) {
        for (const char *letter = piece; letter < piece + count; letter++) {
            if (*letter != '\n') {
                if (length < sizeof line - 1)
                    line[length++] = *letter;
                continue;
            }
            line[length] = '\0';
            length = 0;

            char *dash;
            uintptr_t start = strtoull(line, &dash, 16);
            uintptr_t end = strtoull(dash + 1, NULL, 16);
            lock_range(start, end < region_start ? end : region_start, flags);
            lock_range(start > region_end ? start : region_end, end, flags);
        }
    }
}

long on_mlockall(struct frame *frame)
{
    int (*lock_all)(int) = frame->target;
    int flags = (int)frame->words[0];
    int maps = region && flags & MCL_CURRENT
                   ? (int)syscall(SYS_openat, AT_FDCWD, OWN_MEMORY_FILE("maps"), O_RDONLY | O_CLOEXEC)
                   : -1;

    if (maps < 0)
        return THUNK_JUMP;

    /* MCL_FUTURE comes before the list is read, so that it covers what other threads map meanwhile. */
    bool allowed = would_be_allowed(lock_all, flags) && (!(flags & MCL_FUTURE) || lock_all(flags & ~MCL_CURRENT) == 0);
    if (allowed) {
        munlock(region, sizeof *region);
        lock_mappings(maps, flags);
    }
    syscall(SYS_close, maps);
    frame->result[0] = 0;
    return allowed ? THUNK_RETURN : THUNK_JUMP;
}
