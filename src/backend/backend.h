/* What every back end is given to run a kernel. */
#ifndef LW_BACKEND_BACKEND_H
#define LW_BACKEND_BACKEND_H

#include <stdbool.h>
#include <stdint.h>

/* A range of lanes, unlike one of rows, starts at a multiple of LANE_BLOCK. Scratch is aligned to
 * SCRATCH_ALIGNMENT bytes. */
enum { LANE_BLOCK = 16, SCRATCH_ALIGNMENT = 64 };

/* Ports are aligned to their elements, and an output overlaps no other port, unless the kernel `overwrites`.
 * Scratch is the calling thread's own, and holds nothing between calls.
 *
 * A kernel with long loops calls `poll`, unless that is NULL, after every 0.1 to 1 ms or so of work. If it
 * returns true, the launch is abandoned, with its outputs and partial results in any state. */
typedef struct launch {
    void *const *ports;
    const int64_t *parameters;
    void *scratch;
    int64_t begin, end; /* begin < end */
    bool (*poll)(void *context);
    void *poll_context;
} launch;

/* Native code. It returns false if its poll made it give up. */
typedef bool kernel_function(const launch *call);

#endif
