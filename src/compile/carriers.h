/* Carriers: what holds a loop's carry from one step to the next, or a branch's result until the branches
 * join. */
#ifndef LW_COMPILE_CARRIERS_H
#define LW_COMPILE_CARRIERS_H

#include "compile/blocks.h"

/* An array that is indexed stays in variables only up to this size. */
enum { MOST_INDEXED_VALUES = 8 };

typedef struct carrier {
    type type;
    kvalue *variables; /* one for each element; or NULL, and then it is in `home` */
    place home;
    /* A scalar that is the same in all the lanes still running is also in this uniform variable, so that it
     * can index without a gather. Else NO_VALUE. */
    kvalue counter;
    /* So that a step need not copy a large array back, it is either remade where it is, or `home` has room
     * for two, and this variable says which is the present one. Else NO_VALUE. */
    kvalue half;
    bool remade;
} carrier;

/* Whether a graph reads or updates each of its inputs by an index, at any depth. */
const bool *find_indexed_inputs(const graph *g);

/* Takes over the storage of `initial` if it owns that. */
carrier carrier_of(workshop *w, type t, place initial, bool indexed);
carrier carrier_in(type t, place home);
carrier empty_carrier(workshop *w, type t);

/* Gives a loop's carriers their counters. `inputs` has a place for each of the step's inputs, whose carries
 * start at `first`. It gives, for each input, whether it is then a uniform scalar. */
const bool *add_counters(workshop *w, const graph *step, const place *inputs, carrier *carriers, int first,
                         int count);

/* For a loop whose lanes all take every step: lets each large carry be made where the next step will read it,
 * which is then its wish. */
void spare_copies(workshop *w, const graph *step, carrier *carriers, int first, int count);
place carrier_wish(workshop *w, const carrier *c);

/* Whether an output is sure to be a uniform scalar, if these inputs are. */
bool is_uniform_output(const graph *g, const bool *inputs, int output);

/* These take the lanes of the present step or branch, or NO_VALUE if it has not narrowed them. */
place carrier_inside(workshop *w, const carrier *c, kvalue lanes);
void carriers_write(workshop *w, const carrier *carriers, int count, place *values, kvalue lanes);

/* `apart` says whether lanes may have stopped at different steps. */
place carrier_result(workshop *w, const carrier *c, bool apart);

#endif
