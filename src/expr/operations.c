/* The table of operations: how each prints, what it computes, and what bounds its result. */
#include "expr/node.h"

#include <math.h>

/* Integers */

static wide add(int64_t a, int64_t b) { return (wide)a + b; }
static wide subtract(int64_t a, int64_t b) { return (wide)a - b; }
static wide multiply(int64_t a, int64_t b) { return (wide)a * b; }
static wide least(int64_t a, int64_t b) { return MIN(a, b); }
static wide greatest(int64_t a, int64_t b) { return MAX(a, b); }
static wide equal(int64_t a, int64_t b) { return a == b; }
static wide unequal(int64_t a, int64_t b) { return a != b; }
static wide less(int64_t a, int64_t b) { return a < b; }
static wide at_most(int64_t a, int64_t b) { return a <= b; }
static wide greater(int64_t a, int64_t b) { return a > b; }
static wide at_least(int64_t a, int64_t b) { return a >= b; }
static wide both(int64_t a, int64_t b) { return a & b; }
static wide either(int64_t a, int64_t b) { return a | b; }
static wide only_one(int64_t a, int64_t b) { return a ^ b; }
static wide invert(int64_t a, int64_t unused) { return (void)unused, ~a; }
static wide deny(int64_t a, int64_t unused) { return (void)unused, !a; }
static wide negate(int64_t a, int64_t unused) { return (void)unused, -(wide)a; }
static wide absolute(int64_t a, int64_t unused) { return (void)unused, a < 0 ? -(wide)a : a; }
static wide keep(int64_t a, int64_t unused) { return (void)unused, a; }

static wide truncated_divide(int64_t a, int64_t b) { return b == -1 ? -(wide)a : a / b; }
static wide truncated_modulo(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

static wide floor_divide(int64_t a, int64_t b) {
    return b == -1 ? -(wide)a : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static wide ceil_divide(int64_t a, int64_t b) {
    return b == -1 ? -(wide)a : a / b + (a % b != 0 && (a < 0) == (b < 0));
}

static wide modulo(int64_t a, int64_t b) { return a - floor_divide(a, b) * b; }

static wide power(int64_t base, int64_t exponent) {
    const wide no_result = (wide)INT64_MAX + 1;
    int64_t result = 1;
    for (int64_t rest = exponent; rest > 0; rest /= 2) {
        if (rest % 2 && __builtin_mul_overflow(result, base, &result)) return no_result;
        if (rest > 1 && __builtin_mul_overflow(base, base, &base)) return no_result;
    }
    return exponent < 0 ? no_result : result;
}

static wide common_divisor(int64_t a, int64_t b) {
    uint64_t larger = (uint64_t)absolute(a, 0), smaller = (uint64_t)absolute(b, 0);
    while (smaller) {
        uint64_t rest = larger % smaller;
        larger = smaller;
        smaller = rest;
    }
    return larger;
}

/* Rounded once, as in Python. The quotient has at least 64 bits, and its last says whether more follow. */
static double exact_ratio(int64_t a, int64_t b) {
    const uint64_t exact = (uint64_t)1 << 53;
    unsigned __int128 top = (uint64_t)absolute(a, 0), bottom = (uint64_t)absolute(b, 0);
    if (!a || (top <= exact && bottom <= exact)) return (double)a / (double)b;
    int shift = 64 + __builtin_clzll((uint64_t)top);
    top <<= shift;
    double size = ldexp((double)(top / bottom | (top % bottom != 0)), -shift);
    return (a < 0) != (b < 0) ? -size : size;
}

/* Doubles */

static double add_doubles(double a, double b) { return a + b; }
static double subtract_doubles(double a, double b) { return a - b; }
static double multiply_doubles(double a, double b) { return a * b; }
static double divide_doubles(double a, double b) { return a / b; }
static double negate_double(double a, double unused) { return (void)unused, -a; }
static double absolute_double(double a, double unused) { return (void)unused, fabs(a); }
static double keep_double(double a, double unused) { return (void)unused, a; }

/* NaN wins, and -0.0 is below 0.0, so the order of the operands does not matter. */
static double least_double(double a, double b) { return isnan(a) || a < b || (a == b && signbit(a)) ? a : b; }
static double greatest_double(double a, double b) { return -least_double(-a, -b); }

static double modulo_doubles(double a, double b) {
    double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

/* floor(a / b) is one too high where the division rounds up to a whole number, as for 1 // 0.1. */
static double floor_divide_doubles(double a, double b) {
    if (b == 0) return a / b;
    double rest = fmod(a, b), nearly = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    double whole = floor(nearly);
    return nearly == 0 ? copysign(0, a / b) : nearly - whole > 0.5 ? whole + 1 : whole;
}

static double ceil_divide_doubles(double a, double b) { return -floor_divide_doubles(-a, b); }

/* Bounds */

/* For operations that are monotonic in each operand. Clamping is sound, since overflow has no value. */
static interval corner_bound(expr_op op, interval a, interval b) {
    interval range = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        wide exact =
            expr_operations[op].on_integers(corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low);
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

/* clang-format off */
const expr_operation expr_operations[EXPR_OP_COUNT] = {
    /*                      name   spelling  precedence  arity divides total  on integers, on doubles, bound */
    [EXPR_ADD]           = {"add",       " + ",  AS_SUM,        2, false, false, add, add_doubles, corner_bound},
    [EXPR_SUB]           = {"subtract",  " - ",  AS_SUM,        2, false, false, subtract, subtract_doubles, corner_bound},
    [EXPR_MUL]           = {"multiply",  "*",    AS_PRODUCT,    2, false, false, multiply, multiply_doubles, corner_bound},
    [EXPR_TRUE_DIV]      = {"divide",    " / ",  AS_PRODUCT,    2, true,  false, NULL, divide_doubles, NULL},
    [EXPR_TRUNCATED_DIV] = {"div",       "div",  AS_CALL,       2, true,  false, truncated_divide, divide_doubles, NULL},
    [EXPR_TRUNCATED_MOD] = {"mod",       "mod",  AS_CALL,       2, true,  false, truncated_modulo, fmod, NULL},
    [EXPR_FLOOR_DIV]     = {"floor_div", " // ", AS_PRODUCT,    2, true,  false, floor_divide, floor_divide_doubles, quotient_bound},
    [EXPR_MOD]           = {"remainder", " % ",  AS_PRODUCT,    2, true,  false, modulo, modulo_doubles, modulo_bound},
    [EXPR_CEIL_DIV]      = {"ceil_div",  "ceil_div", AS_CALL,   2, true,  false, ceil_divide, ceil_divide_doubles, quotient_bound},
    [EXPR_POW]           = {"pow",       "pow",  AS_CALL,       2, false, false, power, pow, NULL},
    [EXPR_GCD]           = {"gcd",       "gcd",  AS_CALL,       2, false, false, common_divisor, NULL, NULL},
    [EXPR_MIN]           = {"minimum",   "min",  AS_CALL,       2, false, true,  least, least_double, corner_bound},
    [EXPR_MAX]           = {"maximum",   "max",  AS_CALL,       2, false, true,  greatest, greatest_double, corner_bound},
    [EXPR_EQ]            = {"==",        " == ", AS_COMPARISON, 2, false, true,  equal, NULL, condition_bound},
    [EXPR_NE]            = {"!=",        " != ", AS_COMPARISON, 2, false, true,  unequal, NULL, NULL},
    [EXPR_LT]            = {"<",         " < ",  AS_COMPARISON, 2, false, true,  less, NULL, condition_bound},
    [EXPR_LE]            = {"<=",        " <= ", AS_COMPARISON, 2, false, true,  at_most, NULL, condition_bound},
    [EXPR_GT]            = {">",         " > ",  AS_COMPARISON, 2, false, true,  greater, NULL, NULL},
    [EXPR_GE]            = {">=",        " >= ", AS_COMPARISON, 2, false, true,  at_least, NULL, NULL},
    [EXPR_AND]           = {"&",         " & ",  AS_AND,        2, false, true,  both, NULL, NULL},
    [EXPR_OR]            = {"|",         " | ",  AS_OR,         2, false, true,  either, NULL, NULL},
    [EXPR_XOR]           = {"^",         " ^ ",  AS_XOR,        2, false, true,  only_one, NULL, NULL},
    [EXPR_NOT]           = {"~",         "~",    AS_PREFIX,     1, false, true,  invert, NULL, NULL},
    [EXPR_NEG]           = {"negative",  "-",    AS_PREFIX,     1, false, false, negate, negate_double, NULL},
    [EXPR_ABS]           = {"abs",       "abs",  AS_CALL,       1, false, false, absolute, absolute_double, NULL},
    [EXPR_WHERE]         = {"where",     "where", AS_CALL,      3, false, true,  NULL, NULL, NULL},
    [EXPR_CLAMP]         = {"clamp",     NULL,   AS_CALL,       3, false, true,  NULL, NULL, NULL},
    [EXPR_LOGICAL_NOT]   = {"~",         "~",    AS_PREFIX,     1, false, true,  deny, NULL, NULL},
    [EXPR_CAST]          = {"cast",      NULL,   AS_CALL,       1, false, true,  keep, keep_double, NULL},
};
/* clang-format on */

static double as_double(lw_dtype dtype, int64_t word) {
    return dtype == LW_F64 ? word_as_double(word) : (double)word;
}

static bool fits_integer(double number) { return number >= -0x1p63 && number < 0x1p63; }

/* An integer may tie with a double only by its rounding, so a tie is settled between integers. */
static bool compare(action what, int64_t a, int64_t b) {
    double x = as_double(what.left, a), y = as_double(what.right, b);
    if (isnan(x) || isnan(y)) return what.op == EXPR_NE;
    int order = (x > y) - (x < y);
    if (!order && what.left != what.right) {
        wide left = what.left == LW_F64 ? (wide)x : a, right = what.right == LW_F64 ? (wide)y : b;
        order = (left > right) - (left < right);
    }
    return expr_operations[what.op].on_integers(order, 0);
}

bool action_compute(action what, int64_t a, int64_t b, int64_t *result) {
    if (!action_has_doubles(what)) return expr_compute(what.op, a, b, result);
    const expr_operation *operation = &expr_operations[what.op];
    double x = as_double(what.left, a), y = as_double(what.right, b);
    if (operation->divides && what.right != LW_F64 && b == 0) return false;
    if (is_comparison(what.op))
        *result = compare(what, a, b);
    else if (what.dtype == LW_I64 && fits_integer(x))
        *result = (int64_t)x;
    else if (what.dtype == LW_I64)
        return false;
    else if (what.op == EXPR_TRUE_DIV && what.left != LW_F64 && what.right != LW_F64)
        *result = word_of_double(exact_ratio(a, b));
    else
        *result = word_of_double(operation->on_doubles(x, y));
    return true;
}

static const char *attempt_text(action what, int64_t a, int64_t b) {
    formula operands[] = {{expr_int(a), what.left}, {expr_int(b), what.right}};
    return formula_text(formula_node(what.op, what.dtype, expr_operations[what.op].arity, operands));
}

void action_fail(const char *name, action what, int64_t a, int64_t b) {
    const char *attempt = attempt_text(what, a, b);
    if ((expr_operations[what.op].divides && b == 0) || (what.op == EXPR_POW && a == 0))
        fail(LW_ERROR_ZERO_DIVISOR, "%s: %s divides by zero", name, attempt);
    if ((what.op == EXPR_POW && b < 0) || (what.left == LW_F64 && isnan(word_as_double(a))))
        fail(LW_ERROR_VALUE, "%s: %s is not an integer", name, attempt);
    fail(LW_ERROR_OVERFLOW, "%s: %s overflows 64 bits", name, attempt);
}

int64_t expr_value(expr_op op, int64_t a, int64_t b) {
    int64_t result = 0;
    if (expr_compute(op, a, b, &result)) return result;
    fail(LW_ERROR_VALUE, "size: %s %s", attempt_text((action){(uint8_t)op, LW_I64, LW_I64, LW_I64}, a, b),
         b ? "overflows 64 bits" : "divides by zero");
}
