/* Expressions and evaluators through the public interface: memory, threads and misuse. */
#include <pthread.h>
#include <stdlib.h>

#include "api/failing.h"

enum { NO_VALUE = -12345 };

static int64_t int_of(lw_evaluator *ev, lw_value expression) {
    lw_number number = {0};
    return lw_evaluate(ev, expression, &number) && number.dtype == LW_I64 ? number.as_int : NO_VALUE;
}

static lw_value tripled(lw_value number) {
    lw_number given = {0};
    lw_evaluate_constant(number, &given);
    return lw_int(3 * given.as_int);
}

SCOPED_TEST(values_have_their_types) {
    lw_value n = lw_expr_symbol("n", LW_I64), x = lw_expr_symbol("x", LW_F64),
             b = lw_expr_symbol("b", LW_BOOL);
    lw_value all[] = {lw_expr(LW_EXPR_CEIL_DIV, n, 3), lw_expr(LW_EXPR_MUL, x, n), lw_expr(LW_EXPR_NOT, b),
                      lw_int(4)};
    CHECK(lw_kind_of(all[0]) == LW_EXPRESSION && lw_expr_dtype(all[1]) == LW_F64 &&
          !lw_expr_is_constant(all[2]));
    CHECK(lw_kind_of(lw_expr(LW_EXPR_SUB, n, n)) == LW_NUMBER);
    CHECK_PRINTS(lw_tuple_of(4, all), "(ceil_div(n, 3), x*n, ~b, 4)");
    lw_evaluator *ev = lw_evaluator_new();
    lw_number numbers[4];
    lw_precompute(ev, 4, all);
    lw_bind_int(ev, n, 7);
    CHECK(lw_evaluate_all(ev, numbers, 4) && numbers[0].as_int == 3 && numbers[1].dtype == LW_DEFAULT);
    lw_bind_double(ev, x, 0.5);
    lw_bind_bool(ev, b, false);
    CHECK(lw_evaluate_all(ev, numbers, 4) && numbers[1].dtype == LW_F64 && numbers[1].as_double == 3.5);
    CHECK(numbers[2].dtype == LW_BOOL && numbers[2].as_bool && numbers[3].as_int == 4);
    lw_evaluator_free(ev);
}

SCOPED_TEST(misuse_is_an_error_that_changes_nothing) {
    lw_value n = lw_expr_symbol("n", LW_I64), inverse = lw_expr(LW_EXPR_DIV, 1, n);
    lw_evaluator *ev = lw_evaluator_new();
    lw_number numbers[2] = {{.as_int = 5}};
    lw_precompute(ev, LW_VALUES(n, inverse));
    lw_bind_int(ev, n, 0);
    CHECK_ERROR(LW_ERROR_ZERO_DIVISOR, "div(1, 0)", lw_evaluate_all(ev, numbers, 2));
    CHECK_ERROR(LW_ERROR_VALUE, "2 expressions were precomputed", lw_evaluate_all(ev, numbers, 1));
    CHECK_ERROR(LW_ERROR_OVERFLOW, "overflows",
                lw_evaluate_constant(lw_expr(LW_EXPR_ABS, INT64_MIN), numbers));
    CHECK_ERROR(LW_ERROR_VALUE, "not a constant", lw_evaluate_constant(n, numbers));
    CHECK_ERROR(LW_ERROR_VALUE, "is NULL", lw_evaluate(NULL, n, numbers));
    CHECK_ERROR(LW_ERROR_VALUE, "is NULL", lw_evaluate(ev, n, NULL));
    CHECK_ERROR(LW_ERROR_VALUE, "NULL", lw_bind_shape(ev, 1, NULL, LW_SHAPE(2)));
    CHECK_ERROR(LW_ERROR_VALUE, "NULL", lw_precompute(ev, 1, NULL));
    CHECK_ERROR(LW_ERROR_VALUE, "name is empty", lw_expr_symbol(NULL, LW_I64));
    CHECK_ERROR(LW_ERROR_VALUE, "not an lw_expr_op", lw_expr((lw_expr_op)99, n));
    CHECK_ERROR(LW_ERROR_VALUE, "n > 0 is false, with n = 0", lw_check(ev, lw_expr(LW_EXPR_GT, n, 0), NULL));
    CHECK_ERROR(LW_ERROR_TYPE, "must be LW_I64", lw_expr_cast(n, LW_F32));
    CHECK_ERROR(LW_ERROR_TYPE, "takes 2 operands", lw_expr(LW_EXPR_ADD, n));
    CHECK_ERROR(LW_ERROR_TYPE, "expected an expression", lw_expr(LW_EXPR_NEG, VECTOR(1)));
    CHECK_ERROR(LW_ERROR_TYPE, "expected a function", lw_expr_call("f", LW_I64, n, LW_VALUES(n)));
    CHECK_ERROR(LW_ERROR_TYPE, "of type int", lw_bind_double(ev, n, 1));
    CHECK_ERROR(LW_ERROR_HANDLE, "zero", lw_evaluate(ev, (lw_value){0}, numbers));
    CHECK(numbers[0].as_int == 5 && int_of(ev, n) == 0);
    lw_evaluator_free(ev);
}

SCOPED_TEST(after_precomputing_nothing_allocates) {
    enum { COUNT = 200 };
    lw_value n = lw_expr_symbol("n", LW_I64), m = lw_expr_symbol("m", LW_I64), all[COUNT];
    lw_value extents[] = {n, lw_expr(LW_EXPR_MUL, 2, m), lw_int(3)}, in_range = lw_expr(LW_EXPR_LT, n, 1000);
    lw_value call = lw_expr_call("tripled", LW_I64, lw_def(tripled), LW_VALUES(m));
    all[0] = lw_expr(LW_EXPR_WHERE, lw_expr(LW_EXPR_EQ, n, 0), 0, lw_expr(LW_EXPR_DIV, n, n));
    for (int i = 1; i < COUNT; i++) all[i] = lw_expr(LW_EXPR_ADD, all[i - 1], i % 2 ? n : call);
    lw_evaluator *ev = lw_evaluator_new();
    lw_precompute(ev, COUNT, all);
    lw_number numbers[COUNT];
    long before = atomic_load(&made);
    CHECK(int_of(ev, all[1]) == NO_VALUE);
    for (int64_t size = 0; size < 50; size++) {
        lw_bind_shape(ev, 3, extents, LW_SHAPE(size, 4 * size, 3));
        lw_check(ev, in_range, "too long");
        CHECK(int_of(ev, all[COUNT - 1]) == (size > 0) + 100 * size + 99 * 6 * size);
        lw_bind_int(ev, m, 1);
        CHECK(lw_evaluate_all(ev, numbers, COUNT) && numbers[2].as_int == (size > 0) + size + 3);
    }
    CHECK_THAT(atomic_load(&made) == before, "%ld allocations", atomic_load(&made) - before);
    lw_evaluator_free(ev);
}

/* (((n ^ m) - m) ^ m) - m ..., kept, with nothing else left of it. */
static lw_value chain(lw_value n, lw_value m, int depth) {
    lw_value kept = lw_keep(n);
    for (int i = 0; i < depth; i++) {
        lw_scope scope = lw_enter();
        lw_value longer = lw_keep(lw_expr(i % 2 ? LW_EXPR_SUB : LW_EXPR_XOR, kept, m));
        lw_drop(kept);
        kept = longer;
        lw_leave(scope);
    }
    return kept;
}

static int64_t plain_chain(int64_t n, int64_t m, int depth) {
    for (int i = 0; i < depth; i++) n = i % 2 ? n - m : n ^ m;
    return n;
}

SCOPED_TEST(a_million_deep_evaluates_and_is_freed_when_dropped) {
    enum { DEPTH = 1000000 };
    lw_value n = lw_expr_symbol("n", LW_I64), m = lw_expr_symbol("m", LW_I64);
    long before = atomic_load(&live);
    lw_value deep = chain(n, m, DEPTH);
    lw_evaluator *ev = lw_evaluator_new();
    lw_bind_int(ev, n, 5);
    lw_bind_int(ev, m, 11);
    CHECK(int_of(ev, deep) == plain_chain(5, 11, DEPTH));
    lw_evaluator_free(ev);
    lw_drop(deep);
    CHECK_THAT(atomic_load(&live) == before, "%ld blocks remain", atomic_load(&live) - before);
}

/* Whatever fails, the evaluator holds the old shape or the new one, and works afterwards. */
static bool survives_failure(long at) {
    lw_scope outer = lw_enter();
    lw_value n = lw_expr_symbol("n", LW_I64), m = lw_expr_symbol("m", LW_I64), deep = chain(n, m, 400);
    lw_evaluator *ev = lw_evaluator_new();
    lw_bind_int(ev, n, 1);
    lw_precompute(ev, LW_VALUES(deep));

    lw_scope scope = lw_enter();
    atomic_store(&made, 0);
    first_failure = at;
    lw_value k = lw_expr_symbol("k", LW_I64), sum = lw_expr(LW_EXPR_ADD, deep, k);
    lw_value call = lw_expr_call("tripled", LW_I64, lw_def(tripled), LW_VALUES(sum));
    bool bound = lw_bind_shape(ev, LW_VALUES(n, lw_expr(LW_EXPR_MUL, m, 2), k), LW_SHAPE(5, 8, 2));
    int64_t plain = int_of(ev, call),
            precomputed = lw_precompute(ev, LW_VALUES(call, deep)) ? int_of(ev, call) : 0;
    lw_format(call);
    lw_evaluator_free(lw_evaluator_new());
    first_failure = -1;
    bool reached = atomic_load(&made) > at;
    if (lw_leave(scope))
        CHECK(plain == 3 * (plain_chain(5, 4, 400) + 2) && precomputed == plain);
    else
        CHECK_THAT(reached && lw_error_status() == LW_ERROR_MEMORY, "allocation %ld: %s", at, lw_error());

    CHECK(int_of(ev, n) == (bound ? 5 : 1) && int_of(ev, m) == (bound ? 4 : NO_VALUE));
    CHECK(lw_bind_shape(ev, LW_VALUES(n, m), LW_SHAPE(2, 3)) && int_of(ev, deep) == plain_chain(2, 3, 400));
    lw_evaluator_free(ev);
    lw_drop(deep);
    CHECK(lw_leave(outer));
    return reached;
}

TEST(each_allocation_may_fail) {
    survives_failure(-1);
    long before = atomic_load(&live), at = 0;
    while (survives_failure(at)) at++;
    CHECK(at > 10 && atomic_load(&live) == before);
}

typedef struct shared {
    lw_value n, m, base;
    atomic_int wrong;
} shared;

static void *extend_and_evaluate(void *context) {
    shared *s = context;
    lw_evaluator *ev = lw_evaluator_new();
    for (int i = 0; i < 300; i++) {
        lw_scope scope = lw_enter();
        lw_value own = lw_expr(LW_EXPR_MUL, lw_expr(LW_EXPR_ADD, s->base, i), s->n);
        if (i % 2) lw_precompute(ev, LW_VALUES(own));
        lw_bind_shape(ev, LW_VALUES(s->n, s->m), LW_SHAPE(i, 3));
        bool right = int_of(ev, own) == (plain_chain(i, 3, 20) + i) * i;
        atomic_fetch_add(&s->wrong, !lw_leave(scope) || !right);
    }
    lw_evaluator_free(ev);
    return NULL;
}

SCOPED_TEST(threads_build_on_one_expression) {
    shared s = {.n = lw_keep(lw_expr_symbol("n", LW_I64)), .m = lw_keep(lw_expr_symbol("m", LW_I64))};
    s.base = chain(s.n, s.m, 20);
    pthread_t threads[4];
    for (int i = 0; i < COUNT_OF(threads); i++)
        CHECK(!pthread_create(&threads[i], NULL, extend_and_evaluate, &s));
    for (int i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
    CHECK(atomic_load(&s.wrong) == 0);
    lw_drop(s.n), lw_drop(s.m), lw_drop(s.base);
}
