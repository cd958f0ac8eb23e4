/* Linear algebra as users call it: checked, promoted, and over leading batch axes. lanewise/linalg.h says
 * what each computes. */
#ifndef LW_OPS_LINALG_H
#define LW_OPS_LINALG_H

#include "graph/builder.h"
#include "lanewise/linalg.h"

/* linalg.c */

node op_solve(builder *b, node a, node right, const lw_solve_options *options);
node op_solve_triangular(builder *b, node a, node right, const lw_triangular_options *options);
node op_cho_solve(builder *b, node factor, node right, bool upper);
node op_inv(builder *b, node a);
node op_det(builder *b, node a);
node *op_slogdet(builder *b, node a); /* two nodes, in scratch() */
node op_cholesky(builder *b, node a, const lw_cholesky_options *options);
node op_singular_values(builder *b, node a); /* of float matrices that are not empty, in any order */

/* linalg_norm.c */

node op_norm(builder *b, node x, const lw_norm_options *options);

#endif
