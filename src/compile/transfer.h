/* Moving a box of elements from one cursor to another. */
#ifndef LW_COMPILE_TRANSFER_H
#define LW_COMPILE_TRANSFER_H

#include "compile/elements.h"

typedef struct transfer {
    cursor from, to;
    int rank;
    int64_t spans[MAX_RANK];
    axis_set loopable;
    bool adds;
    kvalue mask; /* the lanes whose elements change, or NO_VALUE for all */
} transfer;

/* A plain copy that may loop over any axis. The caller sets its spans. */
transfer transfer_new(cursor from, cursor to, int rank);

/* Loops over the outer axes until what is left is short. What goes to a port adds only as the port does. */
void emit_transfer(kbuilder *b, transfer t);

#endif
