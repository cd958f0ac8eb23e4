/* Decoding turns a kernel into steps in two passes: one chooses the steps, which name values, and the other
 * gives each value a cell. Both work in scratch(). */
#ifndef LW_BACKEND_INTERP_DECODE_H
#define LW_BACKEND_INTERP_DECODE_H

#include "backend/interp/steps.h"
#include "base/error.h"

/* The first values are the kernel's instructions. */
typedef struct step_value {
    int cell;          /* or -1, until it has one */
    int register_size; /* the bytes for each lane; 0 if it needs a cell but no register */
    kvalue backing;    /* a register that its cell may point to, or NO_VALUE */
} step_value;

typedef enum step_effect {
    EFFECT_NONE,
    EFFECT_INVARIANT, /* none, and if its operands are the same for all tiles then so is its result */
    EFFECT_SNAPSHOT,  /* it copies from its storage, which is needless unless that is overwritten too soon */
    EFFECT_WRITE      /* it changes its storage */
} step_effect;

typedef struct chosen_step {
    step step;
    step_effect effect;
    kvalue storage; /* the array or variable that it touches, or NO_VALUE */
} chosen_step;

typedef struct decoding {
    const kernel *k;
    bool by_lane; /* every value is treated as uniform, and a tile is one lane */
    LIST(chosen_step) steps;
    LIST(step_value) values;
    LIST(cell) constants; /* their cells follow those of the ports */
    int cell_count;
    LIST(int) register_sizes; /* their cells come last */
} decoding;

void choose_steps(decoding *d, const vector_steps *table);

/* Renames the values in the steps to cells. A step that turns out to be needless loses its function. */
void assign_cells(decoding *d);

#endif
