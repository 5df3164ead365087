/* A fat binary, a cubin or PTX that would not load. It ends where readable memory does. */
#include "frame.h"

#include "base/arena.h"
#include "capture/images.h"

#include <string.h>
#include <sys/mman.h>

enum {
    ROOM = 1 * MIB
};

void fuzz(const uint8_t *bytes, size_t size)
{
    static char *pages;

    if (!pages)
        REQUIRE((pages = pages_map(2 * ROOM)) && mprotect(pages + ROOM, ROOM, PROT_NONE) == 0);

    cJSON *image = size <= ROOM ? describe_image((uint64_t)memcpy(pages + ROOM - size, bytes, size)) : NULL;
    if (image)
        require_loggable(image);
}
