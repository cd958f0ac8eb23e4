/* Building formulas: the type of each operation, and the rules that simplify it.
 *
 * A symbol may be any int64, so a polynomial's normal form would hide overflow or add it: n + 1 - 1 is not n.
 * A rule here holds at every value, and drops an operand only if that cannot fail. */
#include "expr/node.h"

static formula integer(int64_t number) { return (formula){expr_int(number), LW_I64}; }
static bool is_constant(formula f) { return !f.e.node; }
static bool may_fail(formula f) { return f.e.node && f.e.node->may_fail; }
static bool same(formula a, formula b) { return a.dtype == b.dtype && expr_same(a.e, b.e); }
static bool is_op(formula f, expr_op op) { return f.e.node && f.e.node->op == op; }

/* Whether it is this constant, which for 0 excludes -0.0. */
static bool is_number(formula f, int number) {
    return expr_is(f.e, f.dtype == LW_F64 ? word_of_double(number) : number);
}

static formula apply(expr_op op, formula a, formula b) {
    return formula_apply((lw_expr_op)op, 2, (formula[]){a, b});
}

/* Constants that have no result stay as a node, since a where may never take them. */
static formula folded(expr_op op, lw_dtype dtype, int count, const formula *operands) {
    formula a = operands[0], b = count > 1 ? operands[1] : (formula){0};
    action what = {(uint8_t)op, (uint8_t)dtype, (uint8_t)a.dtype, (uint8_t)b.dtype};
    int64_t result = 0;
    if (is_constant(a) && is_constant(b) && action_compute(what, a.e.value, b.e.value, &result))
        return (formula){expr_int(result), dtype};
    return formula_node(op, dtype, count, operands);
}

formula formula_cast(formula f, lw_dtype dtype) {
    if (f.dtype == dtype) return f;
    return dtype == LW_BOOL ? apply(EXPR_NE, f, integer(0)) : folded(EXPR_CAST, dtype, 1, &f);
}

/* Types */

static lw_dtype wider(lw_dtype a, lw_dtype b) {
    return a == b ? a : a == LW_F64 || b == LW_F64 ? LW_F64 : LW_I64;
}

static bool keeps_bools(expr_op op) {
    return op == EXPR_MIN || op == EXPR_MAX || op == EXPR_AND || op == EXPR_OR || op == EXPR_XOR ||
           op == EXPR_NOT;
}

static lw_dtype result_dtype(expr_op op, formula a, formula b) {
    if (is_comparison(op)) return LW_BOOL;
    lw_dtype dtype = op == EXPR_TRUE_DIV ? LW_F64 : wider(a.dtype, b.dtype);
    if (dtype == LW_F64 && !expr_operations[op].on_doubles)
        fail(LW_ERROR_TYPE, "%s: takes integers and bools, but %.200s is a double", expr_operations[op].name,
             formula_text(a.dtype == LW_F64 ? a : b));
    return dtype == LW_BOOL && !keeps_bools(op) ? LW_I64 : dtype;
}

/* Rules. Each gives a formula whose dtype is LW_DEFAULT where it does not apply. */

static const formula no_rule;

static bool commutes(expr_op op) {
    return op == EXPR_ADD || op == EXPR_MUL || (keeps_bools(op) && op != EXPR_NOT);
}

/* Whether x op c is x. Adding 0.0 would turn -0.0 into 0.0. */
static bool is_neutral(expr_op op, lw_dtype dtype, formula c) {
    bool exact = dtype != LW_F64;
    switch (op) {
    case EXPR_ADD:
    case EXPR_OR:
    case EXPR_XOR: return exact && is_number(c, 0);
    case EXPR_SUB: return is_number(c, 0);
    case EXPR_AND: return is_number(c, dtype == LW_BOOL ? 1 : -1);
    case EXPR_MUL:
    case EXPR_TRUE_DIV:
    case EXPR_TRUNCATED_DIV:
    case EXPR_POW: return is_number(c, 1);
    case EXPR_FLOOR_DIV:
    case EXPR_CEIL_DIV: return exact && is_number(c, 1);
    default: return false;
    }
}

/* The constant that x op c is for every integer x. */
static formula absorbed(expr_op op, lw_dtype dtype, formula c) {
    if ((op == EXPR_MUL || op == EXPR_AND) && is_number(c, 0)) return c;
    if (op == EXPR_OR && is_number(c, dtype == LW_BOOL ? 1 : -1)) return c;
    if ((op == EXPR_MOD || op == EXPR_TRUNCATED_MOD) && (is_number(c, 1) || is_number(c, -1)))
        return integer(0);
    return op == EXPR_POW && is_number(c, 0) ? integer(1) : no_rule;
}

/* The integer x op c as it was written. A product has its constant on the left. */
static bool split(formula f, expr_op op, formula *x, int64_t *c) {
    if (!is_op(f, op) || f.dtype != LW_I64 || f.e.node->pool) return false;
    formula constant = operand_at(f.e.node, op != EXPR_MUL);
    if (!is_constant(constant)) return false;
    *x = operand_at(f.e.node, op == EXPR_MUL);
    *c = constant.e.value;
    return true;
}

/* (x op first) op second as one operation, where overflow in the first implies overflow in the whole. */
static formula merged(expr_op op, formula f, int64_t second) {
    formula x = f;
    int64_t first = 0, both = 0;
    if (!split(f, op, &x, &first)) return no_rule;
    bool sums = (op == EXPR_ADD || op == EXPR_SUB) && (first < 0) == (second < 0);
    bool scales = op == EXPR_MUL || (first > 0 && (op == EXPR_FLOOR_DIV || op == EXPR_CEIL_DIV));
    if (!sums && !(scales && second > 0)) return no_rule;
    return expr_compute(sums ? EXPR_ADD : EXPR_MUL, first, second, &both) ? apply(op, x, integer(both))
                                                                          : no_rule;
}

static formula with_constant(expr_op op, lw_dtype dtype, formula x, formula c) {
    if (is_neutral(op, dtype, c)) return x;
    if (dtype == LW_F64 || is_comparison(op)) return no_rule;
    formula constant = may_fail(x) ? no_rule : absorbed(op, dtype, c);
    return constant.dtype ? constant : merged(op, x, c.e.value);
}

static formula with_itself(expr_op op, formula x) {
    if (op == EXPR_MIN || op == EXPR_MAX || op == EXPR_AND || op == EXPR_OR) return x;
    bool cancels = op == EXPR_SUB || op == EXPR_XOR || is_comparison(op);
    if (!cancels || x.dtype == LW_F64 || may_fail(x)) return no_rule;
    return integer((int64_t)expr_operations[op].on_integers(0, 0));
}

/* 2*x + 3*x is 5*x. With coefficients of two signs, the parts could overflow where the sum does not. */
static formula collected(formula a, formula b) {
    int64_t first = 1, second = 1, both = 0;
    split(a, EXPR_MUL, &a, &first);
    split(b, EXPR_MUL, &b, &second);
    bool alike = same(a, b) && (first < 0) == (second < 0);
    return alike && expr_compute(EXPR_ADD, first, second, &both) ? apply(EXPR_MUL, a, integer(both))
                                                                 : no_rule;
}

static formula binary(expr_op op, formula a, formula b) {
    lw_dtype dtype = result_dtype(op, a, b);
    if (is_constant(a) && is_constant(b)) return folded(op, dtype, 2, (formula[]){a, b});
    if (commutes(op) && is_constant(a)) return binary(op, b, a);
    formula simpler = is_constant(b) ? with_constant(op, dtype, a, b)
                      : same(a, b)   ? with_itself(op, a)
                                     : no_rule;
    if (!simpler.dtype && op == EXPR_ADD && dtype == LW_I64) simpler = collected(a, b);
    if (simpler.dtype) return formula_cast(simpler, dtype);
    return formula_node(op, dtype, 2,
                        op == EXPR_MUL && is_constant(b) ? (formula[]){b, a} : (formula[]){a, b});
}

static formula unary(expr_op op, formula x) {
    lw_dtype dtype = result_dtype(op, x, x);
    if (dtype == LW_BOOL) op = EXPR_LOGICAL_NOT;
    if (is_op(x, op) && op == EXPR_ABS) return x;
    if (is_op(x, op) && (op != EXPR_NEG || dtype == LW_F64)) return operand_at(x.e.node, 0);
    return folded(op, dtype, 1, &x);
}

static formula where(formula condition, formula a, formula b) {
    if (condition.dtype != LW_BOOL)
        fail(LW_ERROR_TYPE, "where: the condition must be a bool, but %.200s is of type %s",
             formula_text(condition), formula_dtype_name(condition.dtype));
    lw_dtype dtype = wider(a.dtype, b.dtype);
    if (is_constant(condition)) return formula_cast(condition.e.value ? a : b, dtype);
    if (same(a, b) && !may_fail(condition)) return a;
    return formula_node(EXPR_WHERE, dtype, 3,
                        (formula[]){condition, formula_cast(a, dtype), formula_cast(b, dtype)});
}

formula formula_apply(lw_expr_op op, int count, const formula *operands) {
    if ((unsigned)op > LW_EXPR_CLAMP) fail(LW_ERROR_VALUE, "lw_expr: %d is not an lw_expr_op", (int)op);
    const expr_operation *operation = &expr_operations[op];
    if (count != operation->arity)
        fail(LW_ERROR_TYPE, "%s: takes %d operand%s, but was given %d", operation->name, operation->arity,
             operation->arity == 1 ? "" : "s", count);
    if (op == LW_EXPR_WHERE) return where(operands[0], operands[1], operands[2]);
    if (op == LW_EXPR_CLAMP) return binary(EXPR_MIN, binary(EXPR_MAX, operands[0], operands[1]), operands[2]);
    return count == 1 ? unary((expr_op)op, operands[0]) : binary((expr_op)op, operands[0], operands[1]);
}
