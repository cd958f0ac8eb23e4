/* Values as formulas, and back. */
#ifndef LW_API_EXPR_H
#define LW_API_EXPR_H

#include "api/value.h"
#include "expr/formula.h"

/* An LW_NUMBER for a constant, and otherwise an LW_EXPRESSION. */
value formula_value(formula f);

/* Fails unless the value is of one of those kinds. */
formula value_formula(const char *name, value v);

#endif
