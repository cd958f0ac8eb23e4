/* Bringing operands to one shape. `name` starts each message. */
#ifndef LW_OPS_BROADCASTING_H
#define LW_OPS_BROADCASTING_H

#include "ops/axes.h"
#include "ops/promotion.h"

/* Widens `common` so that another shape broadcasts to it too. False if that cannot be done. */
bool merge_extents(extents *common, int rank, const expr *shape);
extents common_extents(builder *b, const char *name, const node *operands, int count);

node broadcast_to(builder *b, const char *name, node x, const extents *wanted);

/* Replaces each operand by one of the type `to` and of their common shape. */
void unify(builder *b, const char *name, node *operands, int count, element_type to);

#endif
