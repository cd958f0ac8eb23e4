/* What the files of lanewise.expr share. */
#ifndef LW_PYTHON_EXPR_H
#define LW_PYTHON_EXPR_H

#include "core.h"

/* Expressions (expr.c). Expr is a holder of an LW_EXPRESSION or an LW_NUMBER. */

extern PyTypeObject *expression_type;

/* An Expr, a Value, or a number of Python's or NumPy's, as a value. Anything else is a TypeError. Use it
 * between begin and finish. */
lw_value to_expression(PyObject *object, const char *operation);

/* The same for each item of a tuple. False, with an exception set, if there is no room for them. */
bool to_expressions(PyObject *tuple, const char *operation, handles *room);

/* Values (expr_value.c) */

extern PyTypeObject *value_type;

typedef struct value_object {
    PyObject ob_base;
    lw_number number;
} value_object;

/* A Value, or None for no value. */
PyObject *new_value(lw_number number);

/* An int, a float or a bool. It is a TypeError unless the dtype is `wanted`, or that is LW_DEFAULT. */
PyObject *from_number(lw_number number, lw_dtype wanted, const char *operation);

/* Reads a Value, a number, or an array with no axes. False, with an exception set, for anything else. */
bool read_number(PyObject *object, const char *operation, lw_number *number);

int add_value(PyObject *module);

/* Evaluators (expr_evaluator.c) */

extern PyTypeObject *evaluator_type;

typedef struct evaluator_object {
    PyObject ob_base;
    lw_evaluator *evaluator;
} evaluator_object;

int add_evaluator(PyObject *module);

#endif
