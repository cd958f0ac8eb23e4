/* What becomes of users' operators, besides their derivatives in compound.h. */
#ifndef LW_TRANSFORM_OPERATOR_H
#define LW_TRANSFORM_OPERATOR_H

#include "graph/operator.h"

/* An equal graph with no call and no operator, for when nothing will transform it. A callback that is left in
 * a map is marked as looped, if its operands differ between the samples. It may run the user's rules. */
const graph *expand_operators(const graph *g);

#endif
