/* Expressions over symbols, and their evaluator: the layer that carries every size in the compiler.
 *
 * An expression is a value of type LW_I64, LW_F64 or LW_BOOL, whatever x64 says. A number is a constant
 * expression, and any other is of kind LW_EXPRESSION. Expressions simplify as they are built, and lw_format
 * prints them. Overflow and a zero integer divisor are errors of evaluating, never of building. */
#ifndef LANEWISE_EXPR_H
#define LANEWISE_EXPR_H

#include "types.h"

/* A new symbol. It differs from every other, whatever its name. */
LW_API lw_value lw_expr_symbol(const char *name, lw_dtype dtype);

/* Operations take two operands, unless a comment shows otherwise. Beside an integer a bool is 0 or 1, and
 * beside a double both become doubles; but comparisons are exact. */
typedef enum lw_expr_op {
    LW_EXPR_ADD,
    LW_EXPR_SUB,
    LW_EXPR_MUL,
    LW_EXPR_TRUE_DIV, /* always a double */
    LW_EXPR_DIV,      /* these two are C's: on integers they truncate */
    LW_EXPR_MOD,
    LW_EXPR_FLOOR_DIV, /* these two are Python's: they floor */
    LW_EXPR_FLOOR_MOD,
    LW_EXPR_CEIL_DIV,
    LW_EXPR_POW,
    LW_EXPR_GCD,
    LW_EXPR_MINIMUM,
    LW_EXPR_MAXIMUM,
    LW_EXPR_EQ,
    LW_EXPR_NE,
    LW_EXPR_LT,
    LW_EXPR_LE,
    LW_EXPR_GT,
    LW_EXPR_GE,
    LW_EXPR_AND, /* these four are logical on bools, and bitwise on integers */
    LW_EXPR_OR,
    LW_EXPR_XOR,
    LW_EXPR_NOT,   /* (x) */
    LW_EXPR_NEG,   /* (x) */
    LW_EXPR_ABS,   /* (x) */
    LW_EXPR_WHERE, /* (condition, a, b); the side that is not taken needs no value */
    LW_EXPR_CLAMP  /* (x, low, high) */
} lw_expr_op;

/* lw_expr(LW_EXPR_ADD, n, 1) stands over this, and accepts plain C numbers. */
LW_API lw_value lw_expr_with(lw_expr_op op, int count, const lw_value *operands);

/* A double becomes an integer by truncation, which is an error if it does not fit. */
LW_API lw_value lw_expr_cast(lw_value expression, lw_dtype dtype);

/* An operation that only an evaluator runs. It calls the pure `function` on the numbers that up to 16
 * operands come to, and expects a number of type `dtype`. */
LW_API lw_value lw_expr_call(const char *name, lw_dtype dtype, lw_fn function, int count,
                             const lw_value *operands);

/* An expression's type, or LW_DEFAULT on failure; and whether it is free of symbols. */
LW_API lw_dtype lw_expr_dtype(lw_value expression);
LW_API bool lw_expr_is_constant(lw_value expression);

/* What an expression comes to. The dtype is LW_DEFAULT, for no value, if a symbol that it needs is unbound.
 */
typedef struct lw_number {
    lw_dtype dtype;
    union {
        int64_t as_int;
        double as_double;
        bool as_bool;
    };
} lw_number;

/* Holds the values of symbols. No scope owns it, and one thread at a time may use it. The functions below
 * that give a bool are false on failure, and then have changed nothing. */
typedef struct lw_evaluator lw_evaluator;

/* NULL on failure, which the other functions accept. */
LW_API lw_evaluator *lw_evaluator_new(void);
LW_API void lw_evaluator_free(lw_evaluator *evaluator);

/* Gives a symbol a value, in place of any that it had. A symbol of type LW_F64 accepts an integer too. */
LW_API bool lw_bind_int(lw_evaluator *evaluator, lw_value symbol, int64_t number);
LW_API bool lw_bind_double(lw_evaluator *evaluator, lw_value symbol, double number);
LW_API bool lw_bind_bool(lw_evaluator *evaluator, lw_value symbol, bool number);

/* Binds symbols so that `count` expressions equal the extents of `shape`. One that is linear in a single
 * unknown symbol is solved for it. Earlier values serve only for what this shape leaves undetermined. */
LW_API bool lw_bind_shape(lw_evaluator *evaluator, int count, const lw_value *extents, lw_ints shape);

/* Evaluates an expression. lw_evaluate_constant needs no evaluator, and fails if it needs a binding. */
LW_API bool lw_evaluate(lw_evaluator *evaluator, lw_value expression, lw_number *result);
LW_API bool lw_evaluate_constant(lw_value expression, lw_number *result);

/* Fails unless the condition is known to hold, and shows it with its symbols' values. `message` may be NULL.
 */
LW_API bool lw_check(lw_evaluator *evaluator, lw_value condition, const char *message);

/* Turns expressions into one flat list of instructions, which replaces any earlier list. From then on,
 * binding their symbols and evaluating them allocate nothing. A count of 0 with NULL stands for all the
 * expressions of the graph whose inputs were bound last. */
LW_API bool lw_precompute(lw_evaluator *evaluator, int count, const lw_value *expressions);

/* Evaluates all `count` of the expressions that were precomputed, in their order. */
LW_API bool lw_evaluate_all(lw_evaluator *evaluator, lw_number *results, int count);

#endif
