/* Named dimensions: shapes in the notation "n, 2*m, 3", solved against the extents of a call. */
#ifndef LW_API_DIMENSIONS_H
#define LW_API_DIMENSIONS_H

#include "api/function.h"
#include "api/tree.h"

/* Reading the notation (dimensions_parse.c) */

enum { MOST_NAMES = 64 };

/* An extent or a condition, over the symbols of the pool that it was read into. */
typedef struct formal {
    expr e;
    uint64_t names;   /* a bit for each symbol that it mentions */
    const char *text; /* as it was written, in scratch(); NULL for an extent that is left open */
} formal;

typedef struct formal_shape {
    LIST(formal) extents;
    int ellipsis; /* how many extents come before it, or -1 if it has none */
} formal_shape;

/* A name that the pool lacks becomes a symbol. */
formal_shape parse_shape(expr_pool *pool, const char *written);
formal parse_constraint(expr_pool *pool, const char *written);

/* Solving (dimensions.c) */

typedef struct naming {
    value shapes;              /* a tree prefix of the arguments, of strings; or not given */
    const branch *constraints; /* strings */
} naming;

/* Checks all that can be checked without a call. */
void check_naming(const naming *n);

/* What the names come to in a call. Its expressions are of `names`, except for `values`. */
typedef struct solution {
    expr_pool *names;
    const expr *values;     /* of each name, in terms of the actual extents */
    const formal **extents; /* for each leaf and axis; NULL for a leaf that has no shape given */
    const formal *constraints;
    int constraint_count;
} solution;

/* `types` has the actual type of each leaf that is not static. It fails unless they fit the shapes and meet
 * the constraints; where they are symbolic, it leaves guards that they do. */
solution solve_dimensions(const naming *n, const call *c, const bool *is_static, const type *types);

#endif
