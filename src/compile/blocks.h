/* Emitting graphs inside a kernel.
 *
 * Lanes that part ways all run on, so each graph is emitted under a mask: the lanes that really run it, or
 * NO_VALUE for all. What the others compute is never kept, and never keeps a loop going. */
#ifndef LW_COMPILE_BLOCKS_H
#define LW_COMPILE_BLOCKS_H

#include "compile/additions.h"
#include "compile/parts.h"
#include "compile/places.h"

/* blocks.c */

/* An input that is owned may be overwritten. `wishes` is NULL, or has for each output a port or part of an
 * array in which it may be made, which saves a copy; or a place of all zeros. */
place *emit_graph(workshop *w, const graph *g, const place *inputs, const place *wishes, kvalue mask);

/* stretch.c. It may move an input to a better place. The outputs start as wishes, and none shares storage
 * that is owned. */
void emit_stretch(workshop *w, const graph *straight, place *inputs, place *outputs);

/* A lone node, with its operands in their own shapes. */
typedef struct occasion {
    const node_data *lone;
    place *operands;
    place *results; /* they start as wishes */
    kvalue mask;
} occasion;

/* windows.c */
void emit_window(workshop *w, const occasion *o);

/* loops.c */
void emit_scan(workshop *w, const occasion *o);
void emit_while(workshop *w, const occasion *o);
void emit_branch(workshop *w, const occasion *o);

#endif
