/* Moving a box of elements from one cursor to another. */
#ifndef LW_COMPILE_TRANSFER_H
#define LW_COMPILE_TRANSFER_H

#include "compile/elements.h"

enum { LATE = -1 };

typedef struct transfer {
    cursor from, to;
    int rank;
    int64_t spans[MAX_RANK]; /* LATE where only `late_spans` knows */
    kvalue late_spans[MAX_RANK];
    axis_set loopable;
    bool adds;
    kvalue mask; /* the lanes whose elements change, or NO_VALUE for all */
} transfer;

/* A plain copy that may loop over any axis. The caller sets its spans. */
transfer transfer_new(cursor from, cursor to, int rank);

void set_span(kbuilder *b, transfer *t, int axis, kvalue span);

/* Copies a run of elements between the start of an array and a port, by transposing. */
void emit_run(kbuilder *b, cursor from, cursor to, kvalue length);

/* Loops over the outer axes until what is left is short. What goes to a port adds only as the port does. */
void emit_transfer(kbuilder *b, transfer t);

#endif
