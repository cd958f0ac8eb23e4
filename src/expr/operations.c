/* The table of operations on sizes: how each prints, what it computes, and what bounds its result. */
#include "expr/node.h"

#include <inttypes.h>

static wide add(int64_t a, int64_t b) { return (wide)a + b; }
static wide subtract(int64_t a, int64_t b) { return (wide)a - b; }
static wide multiply(int64_t a, int64_t b) { return (wide)a * b; }
static wide least(int64_t a, int64_t b) { return MIN(a, b); }
static wide greatest(int64_t a, int64_t b) { return MAX(a, b); }
static wide equal(int64_t a, int64_t b) { return a == b; }
static wide less(int64_t a, int64_t b) { return a < b; }
static wide at_most(int64_t a, int64_t b) { return a <= b; }

static wide floor_divide(int64_t a, int64_t b) {
    return b == -1 ? -(wide)a : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static wide ceil_divide(int64_t a, int64_t b) {
    return b == -1 ? -(wide)a : a / b + (a % b != 0 && (a < 0) == (b < 0));
}

static wide modulo(int64_t a, int64_t b) { return a - floor_divide(a, b) * b; }

/* For operations that are monotonic in each operand. Clamping is sound, since overflow has no value. */
static interval corner_bound(expr_op op, interval a, interval b) {
    interval range = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        wide exact = expr_operations[op].apply(corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low);
        int64_t clamped = (int64_t)MAX(INT64_MIN, MIN(exact, INT64_MAX));
        range = (interval){MIN(range.low, clamped), MAX(range.high, clamped)};
    }
    return range;
}

static interval quotient_bound(expr_op op, interval a, interval b) {
    if (b.low >= 0) return corner_bound(op, a, (interval){MAX(b.low, 1), MAX(b.high, 1)});
    return b.high < 0 ? corner_bound(op, a, b) : (interval){INT64_MIN, INT64_MAX};
}

static interval modulo_bound(expr_op op, interval a, interval b) {
    (void)op, (void)a;
    return (interval){b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0};
}

static interval condition_bound(expr_op op, interval a, interval b) {
    (void)op, (void)a, (void)b;
    return (interval){0, 1};
}

const expr_operation expr_operations[EXPR_OP_COUNT] = {
    [EXPR_ADD] = {" + ", 2, false, add, corner_bound},
    [EXPR_SUB] = {" - ", 2, false, subtract, corner_bound},
    [EXPR_MUL] = {"*", 3, false, multiply, corner_bound},
    [EXPR_FLOOR_DIV] = {" // ", 3, true, floor_divide, quotient_bound},
    [EXPR_CEIL_DIV] = {"ceil_div", 0, true, ceil_divide, quotient_bound},
    [EXPR_MOD] = {" % ", 3, true, modulo, modulo_bound},
    [EXPR_MIN] = {"min", 0, false, least, corner_bound},
    [EXPR_MAX] = {"max", 0, false, greatest, corner_bound},
    [EXPR_EQ] = {" == ", 1, false, equal, condition_bound},
    [EXPR_LT] = {" < ", 1, false, less, condition_bound},
    [EXPR_LE] = {" <= ", 1, false, at_most, condition_bound},
};

int64_t expr_value(expr_op op, int64_t a, int64_t b) {
    int64_t result = 0;
    if (expr_compute(op, a, b, &result)) return result;
    const expr_operation *operation = &expr_operations[op];
    const char *fault = b ? "overflows 64 bits" : "divides by zero";
    if (operation->precedence)
        fail(LW_ERROR_VALUE, "size: %" PRId64 "%s%" PRId64 " %s", a, operation->spelling, b, fault);
    fail(LW_ERROR_VALUE, "size: %s(%" PRId64 ", %" PRId64 ") %s", operation->spelling, a, b, fault);
}
