#include "frame.h"

#include "dump/core_dump.h"

#include <string.h>

void fuzz(const uint8_t *bytes, size_t size)
{
    struct culprit culprit;

    if (core_dump_find_culprit(bytes, size, &culprit))
        REQUIRE(strlen(culprit.kernel) <= size);
    for (size_t i = 0; i < culprit.grid.parameter_count; i++)
        REQUIRE(culprit.grid.parameters[i].offset + culprit.grid.parameters[i].size <= culprit.grid.parameter_size);
    /* The program is given this status, so it must never be success. */
    REQUIRE(culprit.status > 0);
}
