/* The primitives of linear algebra. Each is a compound node on one float matrix, and its results are strong.
 *
 *   lu                (a) -> (factors, pivots). Row i was swapped with row pivots[i], for each i in turn; the
 *                     factors are U, and below it L without its ones. Pivots are as wide as the floats.
 *   lu_solve          (factors, pivots, b) -> x, where a x = b. Both x and b are matrices.
 *   lu_inverse        (factors, pivots) -> the inverse of a
 *   lu_slogdet        (factors, pivots) -> (sign, log |det a|)
 *   lu_det            (factors, pivots, a) -> det a
 *   cofactors         (c, a) -> c, which is the gradient of det at a, and is differentiated as that
 *   triangular_solve  (a, b) -> x. It reads one triangle of a.
 *   cholesky          (a) -> L, whose triangle is all NaN unless a is positive definite
 *   svd               (a) -> (singular values in any order[, right singular vectors as rows]). The matrix is
 *                     not empty, and has no more columns than rows.
 *
 * The factors stand for the matrix itself: their tangent is its tangent. So a derivative reuses them and
 * never differentiates the elimination, and any other primitive must read them through stop_gradient. */
#ifndef LW_OPS_LINALG_NODES_H
#define LW_OPS_LINALG_NODES_H

#include "graph/control.h"

typedef struct solve_form {
    bool transposed;  /* it solves with the transpose of a */
    bool lower, unit; /* of a triangular a: where it lies, and whether its diagonal is taken for ones */
} solve_form;

static inline bool is_solve(primitive op) { return op == OP_lu_solve || op == OP_triangular_solve; }
static inline solve_form solve_form_of(const node_data *solve) {
    return (solve_form){solve->parameters[0].value, solve->parameters[1].value, solve->parameters[2].value};
}

typedef struct cholesky_form {
    bool upper; /* it gives the transpose of L */
    bool mean;  /* it reads the mean of a's triangles, and not just the one where the result lies */
} cholesky_form;

static inline cholesky_form cholesky_form_of(const node_data *cholesky) {
    return (cholesky_form){cholesky->parameters[0].value, cholesky->parameters[1].value};
}

static inline lw_dtype pivot_dtype(lw_dtype real) { return dtype_with(KIND_SIGNED, dtype_size(real)); }

/* These give the results, in scratch(), or the only one. */
node *build_lu(builder *b, node a);
node build_solve(builder *b, primitive op, const node *operands, solve_form form);
node build_lu_inverse(builder *b, const node *factored);
node *build_lu_slogdet(builder *b, const node *factored);
node build_lu_det(builder *b, const node *factored, node a);
node build_cofactors(builder *b, node cofactors, node a);
node build_cholesky(builder *b, node a, cholesky_form form);
node *build_svd(builder *b, node a, bool with_vectors);

/* A tuple of a node's results, made from new operands without linear algebra. It fixes their extents. */
node linalg_expand(builder *b, const node_data *n, const node *operands);

/* det of a matrix of at most 3 rows, as the polynomial that it is. There may be leading axes. */
enum { POLYNOMIAL_ORDER = 3 };
node polynomial_det(builder *b, node a);

/* The gradient of det, singular or not. It has no derivative of its own. */
node cofactors_from_lu(builder *b, const node *factored, node det);

/* A graph of det, for a matrix of 4 rows or more, in which singular matrices have derivatives too. They are
 * right below the fourth order, and at every order unless the rank falls short by more than 3. */
const graph *smooth_det_graph(type matrix);

/* Square matrices of t's shape. The mask is true at and below the diagonal that is `offset` above the main.
 */
node lower_mask(builder *b, type t, int offset);
node identity_like(builder *b, type t);

node with_fixed_extents(builder *b, node x); /* and strong */
node mean_of(builder *b, node x, node y);
node diagonal_of(builder *b, node x);
node transposed_matrix(builder *b, node x); /* swaps the last two axes */

#endif
