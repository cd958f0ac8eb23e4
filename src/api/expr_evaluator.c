/* The public functions of evaluators. */
#include "api/expr.h"
#include "api/scope.h"
#include "expr/evaluator.h"

/* The body of a function that says only whether it worked. */
#define RETURN_SUCCESS(...) RETURN_GUARDED(bool, false, ((__VA_ARGS__), true))

static evaluator *checked(const char *name, evaluator *ev) {
    if (!ev) fail(LW_ERROR_VALUE, "%s: the evaluator is NULL", name);
    return ev;
}

static lw_number *checked_results(const char *name, lw_number *results, int count) {
    if (!results && count) fail(LW_ERROR_VALUE, "%s: the pointer for the result is NULL", name);
    return results;
}

lw_evaluator *lw_evaluator_new(void) { RETURN_GUARDED(evaluator *, NULL, retain(evaluator_new())); }

void lw_evaluator_free(lw_evaluator *ev) { release(ev); }

static bool bind(evaluator *ev, lw_value symbol, lw_dtype dtype, int64_t word) {
    const char *name = "bind";
    RETURN_SUCCESS(
        evaluator_bind(checked(name, ev), formula_of(name, symbol), (formula){expr_int(word), dtype}));
}

bool lw_bind_int(lw_evaluator *ev, lw_value symbol, int64_t number) {
    return bind(ev, symbol, LW_I64, number);
}

bool lw_bind_double(lw_evaluator *ev, lw_value symbol, double number) {
    return bind(ev, symbol, LW_F64, (lw_number){.as_double = number}.as_int);
}

bool lw_bind_bool(lw_evaluator *ev, lw_value symbol, bool number) {
    return bind(ev, symbol, LW_BOOL, number);
}

static void bind_shape(evaluator *ev, int count, const lw_value *extents, lw_ints shape) {
    const char *name = "bind_shape";
    if (shape.count < 0 || shape.count > LW_MAX_RANK || (shape.count && !shape.items) || (count && !extents))
        fail(LW_ERROR_VALUE, "%s: a shape has 0 to %d extents, and no NULL pointer to them", name,
             LW_MAX_RANK);
    if (count != shape.count)
        fail(LW_ERROR_VALUE, "%s: %d extent%s given for an array of rank %d", name, count,
             count == 1 ? " was" : "s were", shape.count);
    equation equations[LW_MAX_RANK];
    for (int axis = 0; axis < count; axis++) {
        formula extent = formula_of(name, extents[axis]);
        if (extent.dtype != LW_I64)
            fail(LW_ERROR_TYPE, "%s: an extent must be an int, but %.200s is a %s", name,
                 formula_text(extent), formula_dtype_name(extent.dtype));
        if (shape.items[axis] < 0) fail(LW_ERROR_VALUE, "%s: axis %d of the shape is negative", name, axis);
        equations[axis] = (equation){extent, formula_of_size(expr_int(shape.items[axis])), "the array", axis};
    }
    evaluator_solve(checked(name, ev), name, count, equations, 0, NULL);
}

bool lw_bind_shape(lw_evaluator *ev, int count, const lw_value *extents, lw_ints shape) {
    RETURN_SUCCESS(bind_shape(ev, count, extents, shape));
}

static void evaluate(evaluator *ev, lw_value expression, lw_number *result) {
    const char *name = "evaluate";
    checked_results(name, result, 1);
    *result = formula_number(evaluator_evaluate(checked(name, ev), formula_of(name, expression)));
}

static bool evaluate_guarded(evaluator *ev, lw_value expression, lw_number *result) {
    RETURN_SUCCESS(evaluate(ev, expression, result));
}

/* What was precomputed needs no trap, which would cost more than reading it. */
bool lw_evaluate(lw_evaluator *ev, lw_value expression, lw_number *result) {
    glimpse look = glimpse_begin(expression);
    bool recalled =
        ev && result && look.seen.kind == LW_EXPRESSION && evaluator_recall(ev, look.seen.expression, result);
    glimpse_end(look);
    return recalled || evaluate_guarded(ev, expression, result);
}

bool lw_evaluate_constant(lw_value expression, lw_number *result) {
    const char *name = "evaluate";
    RETURN_SUCCESS(checked_results(name, result, 1),
                   *result = formula_number(formula_evaluate(formula_of(name, expression))));
}

bool lw_check(lw_evaluator *ev, lw_value condition, const char *message) {
    RETURN_SUCCESS(
        evaluator_check(checked("check", ev), formula_of("check", condition), message ? message : ""));
}

bool lw_precompute(lw_evaluator *ev, int count, const lw_value *expressions) {
    const char *name = "precompute";
    bool given = count || expressions;
    RETURN_SUCCESS(
        evaluator_precompute(checked(name, ev), count, given ? formulas_of(name, count, expressions) : NULL));
}

bool lw_evaluate_all(lw_evaluator *ev, lw_number *results, int count) {
    const char *name = "lw_evaluate_all";
    RETURN_SUCCESS(evaluator_evaluate_all(checked(name, ev), count, checked_results(name, results, count)));
}
