/* Where sizes and formulas meet, and what sizes may assume. */
#include "support/check.h"

#include "expr/evaluator.h"

static formula integer(int64_t number) { return formula_of_size(expr_int(number)); }
static formula apply(lw_expr_op op, formula a, formula b) { return formula_apply(op, 2, (formula[]){a, b}); }

/* Retained, and all that is left of its pool. */
static const expr_node *sum_over_a_pool(formula x, formula *n) {
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) fail_again(&guard.failure);
    *n = formula_of_size(expr_symbol(expr_pool_new(), "n", 5));
    const expr_node *packed =
        retain(formula_pack(apply(LW_EXPR_ADD, formula_of_size(expr_mul(n->e, n->e)), x)));
    trap_leave(&guard);
    return packed;
}

TEST(a_formula_keeps_the_pool_of_its_sizes) {
    formula x = formula_symbol("x", LW_I64), n;
    formula sum = formula_unpack(arena_adopt(scratch(), sum_over_a_pool(x, &n)));
    evaluator *ev = evaluator_new();
    evaluator_bind(ev, x, integer(-1));
    CHECK(evaluator_evaluate(ev, sum).dtype == LW_DEFAULT);
    evaluator_bind(ev, n, integer(7));
    CHECK(expr_is(evaluator_evaluate(ev, sum).e, 48) && !strcmp(formula_text(sum), "n*n + x"));
    CHECK_FAILS(LW_ERROR_VALUE, "it is a size, with n >= 0", evaluator_bind(ev, n, integer(-1)));
}

TEST(solving_shows_a_broken_condition_and_binds_nothing) {
    expr_pool *pool = expr_pool_new();
    expr n = expr_symbol(pool, "n", 5), m = expr_symbol(pool, "m", 7);
    formula scale = formula_symbol("scale", LW_F64), ordered = formula_of_condition(expr_le(n, m));
    equation equations[] = {{formula_of_size(expr_add(n, expr_int(2))), integer(9), "x", 0},
                            {formula_of_size(expr_mul(m, n)), integer(21), "x", 1},
                            {scale, integer(2), "scale", -1}};
    evaluator *ev = evaluator_new();
    CHECK_FAILS(
        LW_ERROR_VALUE,
        "f: the condition n <= m does not hold\n  n = 7, from axis 0 of x\n  m = 3, from axis 1 of x\n"
        "  x has shape (9, 21), for (n + 2, n*m)",
        evaluator_solve(ev, "f", 3, equations, 1, &ordered));
    CHECK(evaluator_evaluate(ev, scale).dtype == LW_DEFAULT);
    evaluator_solve(ev, "f", 3, equations, 0, NULL);
    CHECK(formula_number(evaluator_evaluate(ev, scale)).as_double == 2);
    equations[0].given = integer(1);
    CHECK_FAILS(LW_ERROR_VALUE, "n >= 0", evaluator_solve(ev, "f", 1, equations, 0, NULL));
}

TEST(assumptions_prove_what_follows_and_no_more) {
    expr_pool *pool = expr_pool_new();
    expr n = expr_symbol(pool, "n", 8), m = expr_symbol(pool, "m", 12), two = expr_int(2), four = expr_int(4);
    expr_assume(expr_le(four, n));
    expr_assume(expr_lt(n, m));
    expr_assume(expr_eq(expr_mod(m, four), expr_int(0)));
    CHECK(expr_same(expr_min(n, two), two) && expr_same(expr_max(n, m), m));
    CHECK(expr_decide(expr_le(expr_mul(expr_add(n, expr_int(1)), two), expr_mul(m, two))));
    CHECK(expr_equal(expr_mod(m, four), expr_int(0)) && !expr_equal(n, m));
    CHECK(expr_guard_count(pool) == 3);
    CHECK(!expr_is_constant(expr_lt(four, n)) && !expr_is_constant(expr_le(expr_add(n, two), m)));
    const expr_program *program = expr_precompute(scratch(), pool, NULL, 0);
    int64_t *room = NEW(scratch(), int64_t, expr_program_room(program));
    for (int64_t i = 0; i < 14; i++)
        for (int64_t j = 0; j < 14; j++)
            CHECK(expr_evaluate(program, (int64_t[]){i, j}, room) == (i >= 4 && i < j && j % 4 == 0));
}

TEST(a_size_is_linear_only_where_its_symbol_appears_once) {
    expr_pool *pool = expr_pool_new();
    expr n = expr_symbol(pool, "n", 5), m = expr_symbol(pool, "m", 7), rest;
    expr e = expr_sub(expr_mul(m, m), expr_mul(n, expr_int(3)));
    int64_t slope = 0;
    CHECK(expr_linear(e, 0, &slope, &rest) && slope == -3 && expr_same(rest, expr_mul(m, m)));
    CHECK(!expr_linear(e, 1, &slope, &rest) && !expr_linear(expr_add(n, expr_min(n, m)), 0, &slope, &rest));
}
