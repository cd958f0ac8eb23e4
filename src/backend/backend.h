/* What every back end is given to run a kernel. */
#ifndef LW_BACKEND_BACKEND_H
#define LW_BACKEND_BACKEND_H

#include <stdint.h>

/* A range of lanes starts at a multiple of LANE_BLOCK, and scratch is aligned to SCRATCH_ALIGNMENT bytes. */
enum { LANE_BLOCK = 16, SCRATCH_ALIGNMENT = 64 };

/* Ports are aligned to their elements, and an output overlaps no other port. Scratch is the calling
 * thread's own, and holds nothing between calls. */
typedef struct launch {
    void *const *ports;
    const int64_t *parameters;
    void *scratch;
    int64_t begin, end; /* begin < end */
} launch;

#endif
