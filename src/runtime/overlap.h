/* Finding whether writes to many pieces of memory could disturb one another, in linear time. */
#ifndef LW_RUNTIME_OVERLAP_H
#define LW_RUNTIME_OVERLAP_H

#include "base/memory.h"

typedef struct region {
    uintptr_t start;
    size_t bytes : 63;
    bool written : 1;
} region;

/* Whether a region that is written shares a byte with any other. It leaves the list in any state. */
bool regions_overlap(region *regions, int count);

#endif
