/* Tables: the like parts of a graph, each kind as one node. Only the planner makes or meets these.
 *
 *   body      a position; see position.h
 *   operands  for each entry, what each input of the position reads
 *   results   for each entry, one for each output of the position
 *
 * Only the elements of an operand or a result matter, and not its shape. */
#ifndef LW_COMPILE_TABLE_H
#define LW_COMPILE_TABLE_H

#include "compile/plan.h"

typedef struct table_form {
    int count;
    bool joined;          /* the position is packed, and there is one result with an element for each entry */
    bool writes;          /* some result belongs in an operand's place */
    const expr *offsets;  /* for each operand, the element at which it is read */
    const expr *replaced; /* for each result, the operand in whose place it belongs, or -1 */
    const expr *lengths;  /* for each entry */
    const expr *spreads;  /* NULL, or two for each operand, as a table_step has them */
} table_form;

/* The parameters hold those in order. */
enum { TABLE_NUMBERS = 4 };

static inline table_form table_form_of(const node_data *n) {
    const expr *given = n->parameters, *offsets = given + TABLE_NUMBERS,
               *replaced = offsets + n->operand_count, *lengths = replaced + n->result_count;
    int count = (int)given[0].value;
    return (table_form){count,
                        given[1].value,
                        given[2].value,
                        offsets,
                        replaced,
                        lengths,
                        given[3].value ? lengths + count : NULL};
}

/* An equal graph in which tables do the pointwise work and the reductions that many arrays have in common,
 * and all such work that ends in a write. Its bodies are left as they are. */
const graph *form_tables(const graph *g, writes written);

#endif
