/* What becomes of calls with custom rules, besides their derivatives in compound.h. */
#ifndef LW_TRANSFORM_CUSTOM_H
#define LW_TRANSFORM_CUSTOM_H

#include "graph/call.h"

/* An equal graph with no call at any depth, for when nothing will differentiate it: `g` itself if it has
 * none. It fails if that needs a rule that failed, or the transpose of one that is not linear. */
const graph *expand_calls(const graph *g);

/* A call for `size` samples, whose bodies and rule are batched as batch_graph does it. Each operand that is
 * `batched`, and every result, has the batch at axis 0. */
node batch_call(builder *b, const node_data *call, const node *operands, const bool *batched, expr size,
                const char *axis_name);

#endif
