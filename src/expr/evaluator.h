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

void evaluator_check(evaluator *ev, formula condition, const char *message);

void evaluator_precompute(evaluator *ev, int count, const formula *formulas);

#endif
