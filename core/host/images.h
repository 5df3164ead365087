/* What a binary for the GPU was built for: a fat binary, a cubin or PTX. Nothing in it is trusted. */
#pragma once

#include "model/model.h"

/* Leaves `image` alone if what is at this address of our own is none of these, as when it has been freed. `holder` is
 * the path of the object that it lies in, or empty. */
void describe_image(struct image_info *image, uint64_t address, const char *holder);
