/* The evaluator: values for symbols, and what formulas come to under them. It is counted. */
#ifndef LW_EXPR_EVALUATOR_H
#define LW_EXPR_EVALUATOR_H

#include "expr/formula.h"

typedef struct lw_evaluator evaluator;

evaluator *evaluator_new(void);

/* A formula must equal a constant: axis `axis` of the array called `place`, or with axis -1 the scalar
 * itself. */
typedef struct equation {
    formula expected, given;
    const char *place;
    int axis;
} equation;

void evaluator_bind(evaluator *ev, formula symbol, formula constant);

/* Binds symbols so that all the equations and the conditions hold, or fails and binds nothing. */
void evaluator_solve(evaluator *ev, const char *name, int count, const equation *equations,
                     int condition_count, const formula *conditions);

/* Gives a constant, whose dtype is LW_DEFAULT if the formula needs a symbol that is unbound. */
formula evaluator_evaluate(evaluator *ev, formula f);

/* Likewise with no evaluator, so a symbol is an error. */
formula formula_evaluate(formula f);

void evaluator_check(evaluator *ev, formula condition, const char *message);

/* Keeps the formulas of the graph that is being bound, in place of any earlier graph's. */
void evaluator_offer(evaluator *ev, int count, const formula *formulas);

/* NULL stands for the formulas that were offered. */
void evaluator_precompute(evaluator *ev, int count, const formula *formulas);

/* The value of a packed formula that was precomputed, if the list has it with no more work. It never unwinds.
 */
bool evaluator_recall(evaluator *ev, const expr_node *packed, lw_number *number);

/* Writes nothing if it fails. */
void evaluator_evaluate_all(evaluator *ev, int count, lw_number *numbers);

#endif
