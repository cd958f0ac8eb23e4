/* Transposing a graph or a control node into a builder. A cotangent or a total of NO_NODE is zero.
 *
 * A running total is what an operand's cotangent has come to so far. It goes into loops and branches and
 * comes out again, so that a step that read a window of an array adds to that window in place. */
#ifndef LW_TRANSFORM_BACKWARD_H
#define LW_TRANSFORM_BACKWARD_H

#include "transform/compound.h"

/* `inputs` has those that are not linear, and `totals` is brought up to date for those that are. Work that is
 * `repeated` is inside some loop or map. */
void pull_back(builder *b, const graph *g, const bool *linear, const node *inputs, const node *cotangents,
               node *totals, bool repeated);

/* The node is in `holder`, which has been separated. A shared operand's share starts as its running total. */
void control_transpose(builder *b, const compound_pullback *p, const graph *holder, bool repeated);
void while_transpose(builder *b, const compound_pullback *p);

#endif
