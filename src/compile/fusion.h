/* Fusion: which statements share a loop. The same pass forms kernels, whose loop is over lanes, and the loops
 * inside a kernel. */
#ifndef LW_COMPILE_FUSION_H
#define LW_COMPILE_FUSION_H

#include "compile/statement.h"

/* Statements that run together along one axis each, all of one extent; or that all have none. */
typedef struct fused {
    int count;
    int *members; /* in dependency order */
    int *axes;    /* for each member */
    bool *swept;  /* of candidates, which would sweep their axes, and so share no plain loop; or NULL */
} fused;

typedef LIST(fused) fused_list;

/* Divides `candidates`, each with its chosen axis or NO_AXIS, into groups in an order in which they can run.
 * Within a group, a statement follows the chosen axis of each operand that is in the group too. Along the
 * lanes, one whose axis is cut stands alone, since it takes several launches, and the statements of each
 * product step, which have no axis, are a group. `marks` has an int for each statement, and is all zeros
 * before and after. */
fused_list fuse(const statements *all, fused candidates, bool along_lanes, int *marks);

#endif
