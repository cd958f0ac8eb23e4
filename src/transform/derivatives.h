/* The derivative of each primitive. */
#ifndef LW_TRANSFORM_DERIVATIVES_H
#define LW_TRANSFORM_DERIVATIVES_H

#include "graph/builder.h"

/* A node at the point where it is differentiated. Some of its tangents may be `zero`, but not all. */
typedef struct point {
    const node_data *model;
    const node *operands, *tangents;
    node x, y, dx, dy; /* the first and last of those */
    node result;
} point;

/* Gives the result's tangent, of any weakness, using only what transposition takes for linear. */
typedef node derivative_rule(builder *b, const point *p);

/* NULL where the derivative is zero. */
extern derivative_rule *const derivative_rules[PRIMITIVE_COUNT];

#endif
