/* What the results of a control node depend on, through bodies at every depth and around loops. A carry that
 * is reached on any trip counts as reached, both as an operand and as a result. All is in scratch(). */
#ifndef LW_TRANSFORM_DEPENDENCE_H
#define LW_TRANSFORM_DEPENDENCE_H

#include "graph/control.h"

/* The results that depend on the marked operands in any way. */
bool *dependent_results(const node_data *control, const bool *operands);

/* The results that have a tangent if the marked operands do. */
bool *active_results(const node_data *control, const bool *operands);

/* The operands that the marked results need. */
bool *needed_operands(const node_data *control, const bool *results);

/* Carry i is result i and operand first + i. Only loops have any. */
typedef struct carry_span {
    int first, count;
} carry_span;

carry_span carries_of(const node_data *control);

/* Operand i goes with input i - skipped_operands of each body. */
static inline int skipped_operands(const node_data *control) { return control->op == OP_branch; }

static inline bool is_control(const node_data *n) { return primitives[n->op].family == FAMILY_CONTROL; }
static inline bool is_test(const node_data *control, int body) {
    return control->op == OP_while && body == WHILE_TEST;
}

/* The operands' marks, with those of the results in place of the carries'. */
bool *marks_in_body(const node_data *control, const bool *operands, const bool *results);

#endif
