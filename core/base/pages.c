#include "base/pages.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    POPULATE_WRITE = 23 /* since Linux 5.14 */
};

/* Hazard: after mlockall(MCL_FUTURE) a new mapping is filled in, locked, and counted against `ulimit -l`. One that
 * grows keeps its own state, so a single page is mapped, unlocked and then grown. Only locked pages refuse
 * MADV_DONTNEED. */
static void *map_unlocked(size_t size, int protection, int flags, int descriptor, int64_t offset)
{
    const size_t page_size = getauxval(AT_PAGESZ);
    void *first = mmap(NULL, page_size, protection, flags, descriptor, offset);

    if (first == MAP_FAILED)
        return MAP_FAILED;
    if (madvise(first, page_size, MADV_DONTNEED) == 0 || errno != EINVAL || munlock(first, page_size) != 0) {
        munmap(first, page_size);
        return mmap(NULL, size, protection, flags, descriptor, offset);
    }

    void *whole = mremap(first, page_size, size, MREMAP_MAYMOVE);
    if (whole == MAP_FAILED)
        munmap(first, page_size);
    return whole;
}

static void *map(size_t size, int protection, int flags, int descriptor, int64_t offset)
{
    int program_errno = errno;
    void *pages = map_unlocked(size, protection, flags, descriptor, offset);

    errno = program_errno;
    return pages == MAP_FAILED ? NULL : pages;
}

void *pages_map(size_t size)
{
    return map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void *pages_map_file(size_t size, int descriptor, int64_t offset)
{
    return map(size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset);
}

const void *pages_map_for_reading(size_t size, int descriptor)
{
    return map(size, PROT_READ, MAP_PRIVATE, descriptor, 0);
}

void pages_unmap(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}

void pages_populate(void *start, size_t size)
{
    size_t into_page = (uintptr_t)start % getauxval(AT_PAGESZ);

    madvise((char *)start - into_page, into_page + size, POPULATE_WRITE);
}
