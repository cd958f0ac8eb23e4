/* Solves, inverses, determinants and Cholesky's factor. Leading axes become maps over the primitives for one
 * matrix. A factorisation has maps of its own, so it is made once for each matrix, whatever uses it. */
#include "ops/linalg.h"

#include "ops/linalg_nodes.h"
#include "ops/ops.h"

enum { MOST_OPERANDS = 3 };

/* A primitive, with what its node needs besides operands. */
typedef struct request {
    primitive op;
    solve_form solve;
    cholesky_form cholesky;
} request;

static int own_rank(primitive op, int operand) {
    bool is_pivots = operand == 1 && op != OP_triangular_solve;
    return is_pivots ? 1 : 2;
}

static node on_one_matrix(builder *b, const request *r, const node *operands) {
    switch (r->op) {
    case OP_lu: return build_tuple(b, build_lu(b, operands[0]), 2);
    case OP_lu_inverse: return build_tuple(b, (node[]){build_lu_inverse(b, operands)}, 1);
    case OP_lu_slogdet: return build_tuple(b, build_lu_slogdet(b, operands), 2);
    case OP_lu_det: return build_tuple(b, (node[]){build_lu_det(b, operands, operands[2])}, 1);
    case OP_cholesky: return build_tuple(b, (node[]){build_cholesky(b, operands[0], r->cholesky)}, 1);
    case OP_svd: return build_tuple(b, build_svd(b, operands[0], false), 1);
    default: return build_tuple(b, (node[]){build_solve(b, r->op, operands, r->solve)}, 1);
    }
}

/* The batch axes are known to broadcast. An operand that lacks the first, or would stretch along it, is
 * shared. */
static node over_batch(builder *b, const request *r, const node *given) {
    int count = primitives[r->op].arity, in_axes[MOST_OPERANDS] = {0};
    extents batch = {0};
    for (int i = 0; i < count; i++)
        merge_extents(&batch, type_of(b, given[i]).rank - own_rank(r->op, i), type_of(b, given[i]).shape);
    if (batch.rank == 0) return on_one_matrix(b, r, given);

    builder *sample = builder_new();
    node operands[MOST_OPERANDS] = {0}, inputs[MOST_OPERANDS] = {0};
    for (int i = 0; i < count; i++) {
        type t = type_of(b, given[i]);
        bool has_axis = t.rank - own_rank(r->op, i) == batch.rank;
        bool mapped = has_axis && expr_equal(t.shape[0], batch.shape[0]);
        operands[i] = has_axis && !mapped ? remove_axes(b, given[i], AXIS(0)) : given[i];
        in_axes[i] = mapped ? 0 : MAP_SHARED;
        inputs[i] = build_input(sample, has_axis ? type_without_axis(t, 0) : t);
    }
    node inner = over_batch(sample, r, inputs);
    const node_data *made = data_of(sample, inner);
    int results = made->op == OP_tuple ? made->operand_count : made->result_count;
    const graph *body = builder_close(sample, build_results(sample, inner), results);
    return build_map(b, batch.shape[0], body, operands, in_axes, (int[]){0, 0});
}

static node *apply_primitive(builder *b, primitive op, const node *operands) {
    return build_results(b, over_batch(b, &(request){.op = op}, operands));
}

static node apply_solve(builder *b, primitive op, const node *operands, solve_form form) {
    return build_result(b, over_batch(b, &(request){op, .solve = form}, operands), 0);
}

static node apply_cholesky(builder *b, node a, cholesky_form form) {
    return build_result(b, over_batch(b, &(request){OP_cholesky, .cholesky = form}, &a), 0);
}

/* Checks and promotion */

static void check_square(const builder *b, const char *name, node a) {
    type t = type_of(b, a);
    if (t.rank < 2 || !expr_equal(t.shape[t.rank - 2], t.shape[t.rank - 1]))
        fail(LW_ERROR_VALUE, "%s: the matrix must have the shape [..., n, n], but is %s", name, type_text(t));
}

static element_type working_type(const builder *b, const node *operands, int count) {
    return strong(inexact_type(common_type(b, operands, count)).dtype);
}

static node square_operand(builder *b, const char *name, node a) {
    check_square(b, name, a);
    return convert(b, a, working_type(b, &a, 1));
}

/* a x = right, where both are stacks of matrices of one dtype. */
typedef struct linear_system {
    node a, right;
    bool vector;     /* the right side was given as one */
    bool transposed; /* or as the transpose */
} linear_system;

static linear_system system_of(builder *b, const char *name, node a, node right, bool transposed) {
    check_square(b, name, a);
    type matrix = type_of(b, a), t = type_of(b, right);
    int axis = t.rank - (t.rank == 1 || transposed ? 1 : 2);
    if (t.rank == 0 || !expr_equal(t.shape[axis], matrix.shape[matrix.rank - 1]))
        fail(LW_ERROR_VALUE,
             "%s: for a matrix [..., n, n], the right side must have the shape [n] or %s, but they are %s "
             "and %s",
             name, transposed ? "[..., k, n]" : "[..., n, k]", type_text(matrix), type_text(t));
    extents batch = {0};
    merge_extents(&batch, matrix.rank - 2, matrix.shape);
    if (!merge_extents(&batch, MAX(t.rank - 2, 0), t.shape))
        fail(LW_ERROR_VALUE, "%s: the batch axes are incompatible for broadcasting: %s and %s", name,
             type_text(matrix), type_text(t));
    for (int i = MAX(t.rank - 2, 0); i < t.rank; i++) add_extent(name, &batch, t.shape[i]);
    check_extents(name, &batch);

    element_type working = working_type(b, (node[]){a, right}, 2);
    linear_system s = {convert(b, a, working), convert(b, right, working), t.rank == 1, transposed};
    if (s.vector || transposed)
        s.right = s.vector ? insert_axes(b, s.right, AXIS(1)) : transposed_matrix(b, s.right);
    return s;
}

/* The solution, in the form in which the right side was given. */
static node as_given(builder *b, const linear_system *s, node x) {
    if (s->vector) return remove_axes(b, x, AXIS(type_of(b, x).rank - 1));
    return s->transposed ? transposed_matrix(b, x) : x;
}

/* Operations */

/* Cholesky's L L' is the LU of L / diag(L) and diag(L) L', with no swaps. In that form the factors stand for
 * the whole matrix, which JAX differentiates as a general one. */
static node *factor_definite(builder *b, node a, bool upper) {
    type t = type_of(b, a);
    node fixed = build_unary(b, OP_stop_gradient, upper ? transposed_matrix(b, a) : a);
    node factor = apply_cholesky(b, fixed, (cholesky_form){0});
    node scales = build_expand(b, diagonal_of(b, factor), t.rank, t.shape, AXIS(t.rank - 2));
    node factors = build_select(b, lower_mask(b, t, -1), build_binary(b, OP_div, factor, scales),
                                transposed_matrix(b, build_binary(b, OP_mul, factor, scales)));
    node *factored = NEW(scratch(), node, 2);
    factored[0] = build_binary(b, OP_surrogate, factors, a);
    factored[1] = convert(b, build_iota(b, t.shape[t.rank - 1]), strong(pivot_dtype(t.dtype)));
    return factored;
}

node op_solve(builder *b, node a, node right, const lw_solve_options *options) {
    linear_system s = system_of(b, "solve", a, right, false);
    node *factored = options->positive_definite ? factor_definite(b, s.a, options->upper)
                                                : apply_primitive(b, OP_lu, &s.a);
    node operands[] = {factored[0], factored[1], s.right};
    return as_given(b, &s, apply_solve(b, OP_lu_solve, operands, (solve_form){0}));
}

node op_solve_triangular(builder *b, node a, node right, const lw_triangular_options *options) {
    linear_system s = system_of(b, "solve_triangular", a, right, options->on_right);
    solve_form form = {options->transpose != options->on_right, !options->upper, options->unit_diagonal};
    return as_given(b, &s, apply_solve(b, OP_triangular_solve, (node[]){s.a, s.right}, form));
}

node op_cho_solve(builder *b, node factor, node right, bool upper) {
    linear_system s = system_of(b, "cho_solve", factor, right, false);
    node x = s.right;
    for (int pass = 0; pass < 2; pass++)
        x = apply_solve(b, OP_triangular_solve, (node[]){s.a, x},
                        (solve_form){upper != pass, .lower = !upper});
    return as_given(b, &s, x);
}

node op_inv(builder *b, node a) {
    a = square_operand(b, "inv", a);
    return *apply_primitive(b, OP_lu_inverse, apply_primitive(b, OP_lu, &a));
}

node op_det(builder *b, node a) {
    bool weak = type_of(b, a).weak; /* which JAX keeps through the polynomial */
    a = square_operand(b, "det", a);
    type t = type_of(b, a);
    if (expr_decide(expr_le(t.shape[t.rank - 1], expr_int(POLYNOMIAL_ORDER))))
        return build_cast(b, polynomial_det(b, a), t.dtype, weak);
    node *factored = apply_primitive(b, OP_lu, &a);
    return *apply_primitive(b, OP_lu_det, (node[]){factored[0], factored[1], a});
}

node *op_slogdet(builder *b, node a) {
    a = square_operand(b, "slogdet", a);
    return apply_primitive(b, OP_lu_slogdet, apply_primitive(b, OP_lu, &a));
}

node op_cholesky(builder *b, node a, const lw_cholesky_options *options) {
    return apply_cholesky(b, square_operand(b, "cholesky", a),
                          (cholesky_form){options->upper, !options->one_triangle});
}

node op_singular_values(builder *b, node a) {
    type t = type_of(b, a);
    if (expr_decide(expr_lt(t.shape[t.rank - 2], t.shape[t.rank - 1]))) a = transposed_matrix(b, a);
    return *apply_primitive(b, OP_svd, &a);
}
