/* A fat binary, a cubin or PTX that would not load. It ends where readable memory does. */
#include "frame.h"

#include "base/arena.h"
#include "host/images.h"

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

    struct image_info image = {0};
    if (size <= ROOM)
        describe_image(&image, (uint64_t)memcpy(pages + ROOM - size, bytes, size), "");
    if (image.present)
        require_loggable(image_info_to_text(&image));
}
