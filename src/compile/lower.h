/* Lowering: from a group of statements to a kernel. */
#ifndef LW_COMPILE_LOWER_H
#define LW_COMPILE_LOWER_H

#include "compile/elements.h"
#include "compile/ports.h"

typedef struct lowered {
    const kernel *kernel;
    expr lanes;
    const gateway *gateways; /* for each port */
    int parameter_count;
    const expr *parameters;
} lowered;

/* Room for what lowering keeps about each statement, to be used for one kernel after another. */
typedef struct holding holding;
holding *holdings_new(const planner *p);

typedef LIST(lowered) lowered_list;

/* Adds one kernel; or, for an array that is assembled along its lanes, one for each segment. */
void lower_group(planner *p, holding *holdings, fused group, lowered_list *made);

/* Emits a nest with no lanes of its own into a kernel that is being built. `sources` has, by statement, where
 * the elements start of each one that needs_port, and perhaps an array for one that is kept to be made in. It
 * gives where each that is kept is. */
cursor *emit_within(const planner *p, const nest *root, ports *outside, const cursor *sources);

/* Whether a group reads a Jacobian's basis, most of whose products fold away once they are unrolled. */
bool is_sparse(const planner *p, fused group);

#endif
