/* What lay at an address when a call was made, by the ledger. After a fault the driver would not say. */
#pragma once

#include "track/region.h"

struct range {
    uint64_t start;
    uint64_t end;
    uint64_t allocated_epoch;
    int place;
    bool is_mapping;
    const char *owner;
    const struct freed *freed; /* NULL if it is still there */
};

/* A copy of the ledger's ranges, in the arena. */
struct atlas {
    struct range *ranges;
    uint32_t count;
    const char *maps; /* the kernel's list, once it is needed */
};

struct atlas atlas_make(void);

/* The allocation that held `address` at `epoch`; or else the last that had held it; or NULL. */
const struct range *atlas_find(const struct atlas *atlas, uint64_t address, uint64_t epoch);

bool range_was_live(const struct range *range, uint64_t epoch);

/* Where the memory ends, counting mappings that lie side by side as one. It looks no further than `enough`. */
uint64_t atlas_end(const struct atlas *atlas, const struct range *range, uint64_t epoch, uint64_t enough);

/* Whether it is ordinary memory of this process. The driver's is either shared or can't be read. */
bool is_host_memory(struct atlas *atlas, uint64_t address);
