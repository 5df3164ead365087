/* This process's region, for the code in core/region. */
#pragma once

#include "region/reader.h"
#include "track/region.h"

extern const struct live_process this_process;

/* It lasts until the end of the block. */
#define OWN_REGION (&(const struct region_reader){region, &this_process})
