/* The parts of simplify_graph. None keeps weakness, which no longer matters. */
#ifndef LW_TRANSFORM_SIMPLIFY_PASSES_H
#define LW_TRANSFORM_SIMPLIFY_PASSES_H

#include "transform/draft.h"

/* So many elements are scalars in a kernel, where constants fold and moving data is free. */
enum { SMALL_SIZE = 64 };

bool has_at_most(type t, int64_t elements); /* provably */
bool is_cheap(primitive op);                /* pointwise, in an instruction or two */

/* What a body reads in place of an operand: an input, or whatever made the operand, made again inside. */
node sink_shared(draft *d, node outer);
node sink_sliced(draft *d, node outer, int axis);

/* Takes out of a draft the carries that never change, the results that need no body, and invariant work. */
void lift_invariants(draft *d);

/* A copy of the graph in which loops and branches that repeat one another are one. It gives the outputs. */
node *merge_repeats(builder *b, const graph *g, const node *inputs);

/* Gives what the samples of a map share in a scan a scan of its own. It leaves dead work behind. */
const graph *divide_shared_scans(const graph *g);

#endif
