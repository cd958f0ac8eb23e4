/* Formulas: typed expressions, which is what users build. They come from any thread and combine freely.
 *
 * A size of any pool is a formula as it stands. What is built over formulas belongs to no pool: each such
 * node is counted, and like every constructor's result lasts until the innermost trap ends unless it is
 * retained. */
#ifndef LW_EXPR_FORMULA_H
#define LW_EXPR_FORMULA_H

#include "expr/expr.h"
#include "lanewise/expr.h"

/* A constant's `value` holds its bits. That of a node outside any pool means nothing. */
typedef struct formula {
    expr e;
    lw_dtype dtype; /* LW_I64, LW_F64 or LW_BOOL */
} formula;

static inline formula formula_of_size(expr size) { return (formula){size, LW_I64}; }
static inline formula formula_of_condition(expr condition) { return (formula){condition, LW_BOOL}; }

/* A constant, or no value for LW_DEFAULT, as the public interface gives it. */
static inline lw_number formula_number(formula constant) {
    lw_number number = {.dtype = constant.dtype, .as_int = constant.dtype == LW_BOOL ? 0 : constant.e.value};
    if (constant.dtype == LW_BOOL) number.as_bool = constant.e.value;
    return number;
}

/* What must be retained to keep a formula: its node, its pool, or NULL for a constant. */
const void *formula_owner(formula f);

formula formula_symbol(const char *name, lw_dtype dtype);
bool formula_has_symbols(formula f);

/* These simplify, but only in ways that keep every result and every error. */
formula formula_apply(lw_expr_op op, int count, const formula *operands);
formula formula_cast(formula f, lw_dtype dtype);

/* What an evaluator calls. `call` gives a constant of type `dtype`, or fails. */
enum { MOST_FORMULA_OPERANDS = 16 };
typedef struct formula_function {
    counted counted;
    const char *name;
    lw_dtype dtype;
    formula (*call)(const struct formula_function *function, int count, const formula *constants);
} formula_function;

formula formula_call(const formula_function *function, int count, const formula *operands);

/* A formula as a counted node, for a value to hold; and back. */
const expr_node *formula_pack(formula f);
formula formula_unpack(const expr_node *packed);

/* "int", "double" or "bool". */
const char *formula_dtype_name(lw_dtype dtype);

const char *formula_text(formula f); /* in scratch() */

#endif
