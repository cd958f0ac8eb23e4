/* Making the nodes of linear algebra, and choosing the expansion of each. */
#include "ops/linalg_expansions.h"
#include "ops/linalg_loops.h"
#include "ops/ops.h"

static type strong_type(const builder *b, node x) {
    type t = type_of(b, x);
    t.weak = false;
    return t;
}

/* A first result that is empty needs no node, so no expansion or routine ever makes one. */
static node *build_linalg(builder *b, node_data n, const type *results, int result_count) {
    n.operand_count = primitives[n.op].arity;
    n.results = results;
    n.result_count = result_count;
    if (!expr_equal(type_size(results[0]), expr_int(0))) return build_results(b, build_compound(b, n));
    node *empty = NEW(scratch(), node, result_count);
    for (int i = 0; i < result_count; i++) empty[i] = build_zero(b, results[i]);
    return empty;
}

node *build_lu(builder *b, node a) {
    type t = strong_type(b, a), results[] = {t, {pivot_dtype(t.dtype), false, 1, t.shape}};
    return build_linalg(b, (node_data){.op = OP_lu, .operands = &a}, results, 2);
}

node build_solve(builder *b, primitive op, const node *operands, solve_form form) {
    type t = strong_type(b, operands[primitives[op].arity - 1]);
    expr flags[] = {expr_int(form.transposed), expr_int(form.lower), expr_int(form.unit)};
    node_data n = {.op = op, .operands = operands, .parameter_count = COUNT_OF(flags), .parameters = flags};
    return *build_linalg(b, n, &t, 1);
}

node build_lu_inverse(builder *b, const node *factored) {
    type t = strong_type(b, factored[0]);
    return *build_linalg(b, (node_data){.op = OP_lu_inverse, .operands = factored}, &t, 1);
}

node *build_lu_slogdet(builder *b, const node *factored) {
    type t = {.dtype = type_of(b, factored[0]).dtype};
    return build_linalg(b, (node_data){.op = OP_lu_slogdet, .operands = factored}, (type[]){t, t}, 2);
}

node build_lu_det(builder *b, const node *factored, node a) {
    type t = {.dtype = type_of(b, a).dtype};
    return *build_linalg(b, (node_data){.op = OP_lu_det, .operands = (node[]){factored[0], factored[1], a}},
                         &t, 1);
}

node build_cofactors(builder *b, node cofactors, node a) {
    type t = strong_type(b, a);
    return *build_linalg(b, (node_data){.op = OP_cofactors, .operands = (node[]){cofactors, a}}, &t, 1);
}

node build_cholesky(builder *b, node a, cholesky_form form) {
    type t = strong_type(b, a);
    expr flags[] = {expr_int(form.upper), expr_int(form.mean)};
    node_data n = {
        .op = OP_cholesky, .operands = &a, .parameter_count = COUNT_OF(flags), .parameters = flags};
    return *build_linalg(b, n, &t, 1);
}

node *build_svd(builder *b, node a, bool with_vectors) {
    type t = type_of(b, a);
    expr square[] = {t.shape[1], t.shape[1]};
    type results[] = {{t.dtype, false, 1, square}, {t.dtype, false, 2, square}};
    return build_linalg(b, (node_data){.op = OP_svd, .operands = &a}, results, 1 + with_vectors);
}

node linalg_expand(builder *b, const node_data *n, const node *operands) {
    static expansion *const expansions[PRIMITIVE_COUNT] = {
        [OP_lu] = expand_lu,
        [OP_lu_solve] = expand_lu_solve,
        [OP_lu_inverse] = expand_lu_inverse,
        [OP_lu_slogdet] = expand_lu_slogdet,
        [OP_lu_det] = expand_lu_det,
        [OP_cofactors] = expand_cofactors,
        [OP_triangular_solve] = expand_triangular_solve,
        [OP_cholesky] = expand_cholesky,
        [OP_svd] = expand_svd,
    };
    builder *sketch = builder_new();
    node fixed[3], inputs[3], results[2];
    for (int i = 0; i < n->operand_count; i++) {
        fixed[i] = with_fixed_extents(b, operands[i]);
        inputs[i] = build_input(sketch, type_of(b, fixed[i]));
    }
    expansions[n->op](sketch, n, inputs, results);
    copy_sketch(b, sketch, fixed, n->operand_count, results, n->result_count);
    for (int i = 0; i < n->result_count; i++) results[i] = build_retype(b, results[i], n->results[i]);
    return build_tuple(b, results, n->result_count);
}

node with_fixed_extents(builder *b, node x) {
    type t = strong_type(b, x);
    extents fixed = extents_of(t);
    for (int axis = 0; axis < t.rank; axis++) fixed.shape[axis] = expr_int(expr_fix(t.shape[axis]));
    t.shape = fixed.shape;
    return build_retype(b, x, t);
}

node lower_mask(builder *b, type t, int offset) {
    node index = build_iota(b, t.shape[t.rank - 1]);
    node limit = offset ? build_binary(b, OP_add, index, constant_like(b, index, offset)) : index;
    return build_binary(b, OP_le, build_broadcast(b, index, t.rank, t.shape, &(int){t.rank - 1}),
                        build_broadcast(b, limit, t.rank, t.shape, &(int){t.rank - 2}));
}

node identity_like(builder *b, type t) {
    node index = build_iota(b, t.shape[0]);
    node equal = build_binary(b, OP_eq, build_expand(b, index, 2, t.shape, AXIS(0)),
                              build_expand(b, index, 2, t.shape, AXIS(1)));
    return build_cast(b, equal, t.dtype, false);
}

node mean_of(builder *b, node x, node y) {
    return build_binary(b, OP_mul, build_binary(b, OP_add, x, y), constant_like(b, x, 0.5));
}

node diagonal_of(builder *b, node x) { return op_diagonal(b, "diagonal", x, 0, LW_AXES(-2, -1)); }

node transposed_matrix(builder *b, node x) {
    int rank = type_of(b, x).rank;
    return build_move_axis(b, x, rank - 1, rank - 2);
}
