#include "support/permanent.h"

#include "base/pages.h"

#include <stdatomic.h>

enum {
    SLAB_SIZE = 64 * KIB,
    ALIGNMENT = 16
};

struct slab {
    _Atomic size_t used;
    _Alignas(ALIGNMENT) char bytes[SLAB_SIZE - ALIGNMENT];
};

void *permanent_allocate(size_t size)
{
    /* The first is static, so that most programs start without a mapping of ours. */
    static struct slab first;
    static struct slab *_Atomic newest = &first;

    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > SLAB_SIZE / 2)
        return pages_map(size);
    for (;;) {
        struct slab *slab = newest;
        size_t start = atomic_fetch_add(&slab->used, size);

        if (start + size <= sizeof slab->bytes)
            return slab->bytes + start;

        struct slab *fresh = pages_map(sizeof *fresh);
        if (!fresh)
            return NULL;
        if (!atomic_compare_exchange_strong(&newest, &slab, fresh))
            pages_unmap(fresh, sizeof *fresh);
    }
}
