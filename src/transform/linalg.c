/* The derivatives of linear algebra. Each is written with the same primitives, so every order exists. */
#include "ops/linalg_nodes.h"
#include "ops/ops.h"
#include "transform/compound.h"
#include "transform/linear.h"

static node mul(builder *b, node x, node y) { return build_binary(b, OP_mul, x, y); }

static node total_of_products(builder *b, node x, node y) {
    return build_reduce(b, OP_reduce_sum, mul(b, x, y), every_axis(2));
}

static node zero_outside(builder *b, node mask, node x) {
    return build_select(b, mask, x, build_zero(b, type_of(b, x)));
}

/* 1 / x, and 0 where x is 0, in such a way that no derivative is NaN there. */
static node reciprocal_or_zero(builder *b, node x) {
    node exists = build_binary(b, OP_ne, x, constant_like(b, x, 0)), one = constant_like(b, x, 1);
    return zero_outside(b, exists, build_binary(b, OP_div, one, build_select(b, exists, x, one)));
}

static void lu_jvp(builder *b, const compound_point *p) {
    (void)b;
    p->result_tangents[0] = p->tangents[0];
}

/* a dx = db - da x */
static void solve_jvp(builder *b, const compound_point *p) {
    int last = p->model->operand_count - 1;
    solve_form form = solve_form_of(p->model);
    node x = p->results[0], da = p->tangents[0], *operands = COPY(scratch(), p->operands, last + 1);
    operands[last] = p->tangents[last] != NO_NODE ? p->tangents[last] : build_zero(b, type_of(b, x));
    if (da != NO_NODE) {
        if (p->model->op == OP_triangular_solve) {
            node mask = lower_mask(b, type_of(b, da), -form.unit);
            da = zero_outside(b, form.lower ? mask : transposed_matrix(b, mask), da);
        }
        node change = op_matmul(b, form.transposed ? transposed_matrix(b, da) : da, x);
        operands[last] = build_binary(b, OP_sub, operands[last], change);
    }
    p->result_tangents[0] = build_solve(b, p->model->op, operands, form);
}

static void inverse_jvp(builder *b, const compound_point *p) {
    node inverse = p->results[0];
    p->result_tangents[0] =
        build_unary(b, OP_neg, op_matmul(b, inverse, op_matmul(b, p->tangents[0], inverse)));
}

static void slogdet_jvp(builder *b, const compound_point *p) {
    node inverse = build_lu_inverse(b, p->operands);
    p->result_tangents[1] = total_of_products(b, transposed_matrix(b, inverse), p->tangents[0]);
}

static void det_jvp(builder *b, const compound_point *p) {
    if (p->tangents[2] == NO_NODE) return;
    node cofactors = build_cofactors(b, cofactors_from_lu(b, p->operands, p->results[0]), p->operands[2]);
    p->result_tangents[0] = total_of_products(b, cofactors, p->tangents[2]);
}

/* The formula in terms of the inverse would cancel to noise near a singular matrix. */
static void cofactors_jvp(builder *b, const compound_point *p) {
    if (p->tangents[1] == NO_NODE) return;
    node inputs[] = {with_fixed_extents(b, p->operands[1]), with_fixed_extents(b, p->tangents[1])};
    const bool active = true;
    const graph *gradient = jacobian_graph(smooth_det_graph(type_of(b, inputs[0])), &active, 1, true);
    node tangent = build_body(b, jvp_graph(gradient, &active, 2), inputs)[3];
    p->result_tangents[0] = build_retype(b, tangent, p->model->results[0]);
}

/* dL = L f(inv(L) da inv(L)'), where f keeps the lower triangle and halves the diagonal. As in JAX, da is
 * taken to be symmetric. */
static void cholesky_jvp(builder *b, const compound_point *p) {
    cholesky_form form = cholesky_form_of(p->model);
    node factor = p->results[0], x = p->tangents[0];
    if (form.upper) factor = transposed_matrix(b, factor), x = transposed_matrix(b, x);
    if (form.mean) x = mean_of(b, x, transposed_matrix(b, x));
    type t = type_of(b, factor);
    for (int side = 0; side < 2; side++)
        x = build_solve(b, OP_triangular_solve, (node[]){factor, transposed_matrix(b, x)},
                        (solve_form){.lower = true});
    node weights = build_select(b, lower_mask(b, t, -1), build_full(b, t, 1), build_full(b, t, 0.5));
    node tangent = op_matmul(b, factor, zero_outside(b, lower_mask(b, t, 0), mul(b, x, weights)));
    p->result_tangents[0] = form.upper ? transposed_matrix(b, tangent) : tangent;
}

/* With a V = U S, and G = (a V)' da V: ds = diag(G) / s, and vector i turns toward vector j at the rate
 * (G + G')[i, j] / (s[i]^2 - s[j]^2). Where that divides by zero there is no derivative, and 0 serves. */
static void svd_jvp(builder *b, const compound_point *p) {
    node *full = build_svd(b, p->operands[0], true), values = p->results[0] = full[0];
    node vectors = transposed_matrix(b, full[1]);
    node image = op_matmul(b, p->operands[0], vectors), change = op_matmul(b, p->tangents[0], vectors);
    node diagonal = build_reduce(b, OP_reduce_sum, mul(b, image, change), AXIS(0));
    p->result_tangents[0] = mul(b, diagonal, reciprocal_or_zero(b, values));
    if (p->model->result_count == 1) return;
    node g = op_matmul(b, transposed_matrix(b, image), change);
    node squares = build_expand(b, mul(b, values, values), 2, type_of(b, g).shape, AXIS(1));
    node gaps = build_binary(b, OP_sub, squares, transposed_matrix(b, squares));
    node rates = mul(b, build_binary(b, OP_add, g, transposed_matrix(b, g)), reciprocal_or_zero(b, gaps));
    p->result_tangents[1] = op_matmul(b, rates, full[1]);
}

void linalg_jvp(builder *b, const compound_point *p) {
    static void (*const rules[PRIMITIVE_COUNT])(builder *, const compound_point *) = {
        [OP_lu] = lu_jvp,
        [OP_lu_solve] = solve_jvp,
        [OP_lu_inverse] = inverse_jvp,
        [OP_lu_slogdet] = slogdet_jvp,
        [OP_lu_det] = det_jvp,
        [OP_cofactors] = cofactors_jvp,
        [OP_triangular_solve] = solve_jvp,
        [OP_cholesky] = cholesky_jvp,
        [OP_svd] = svd_jvp,
    };
    node copy = build_like(b, p->model, p->operands);
    for (int i = 0; i < p->model->result_count; i++) p->results[i] = build_result(b, copy, i);
    rules[p->model->op](b, p);
}

void linalg_transpose(builder *b, const compound_pullback *p) {
    const node_data *n = p->model;
    if (!is_solve(n->op) || p->linear[0])
        fail_nonlinear(primitives[n->op].name, "is not linear in its matrix");
    int last = n->operand_count - 1;
    node *operands = COPY(scratch(), p->operands, last + 1);
    operands[last] = p->cotangents[0];
    solve_form form = solve_form_of(n);
    form.transposed = !form.transposed;
    p->shares[last] = build_solve(b, n->op, operands, form);
}
