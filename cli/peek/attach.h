/* Finds a live process's region, through /proc. */
#pragma once

#include "region/copy.h"

bool process_has_region(int pid);

/* As region_copy. */
struct region *region_copy_of_process(int pid, const char **error);
