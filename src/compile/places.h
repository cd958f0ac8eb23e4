/* Places: where a kernel that runs a whole graph keeps each of a sample's arrays. A small one is plain
 * values, and a large one is in scratch or behind a port. Only a long first axis may be symbolic. */
#ifndef LW_COMPILE_PLACES_H
#define LW_COMPILE_PLACES_H

#include "compile/ports.h"
#include "compile/sample.h"
#include "compile/transfer.h"

enum {
    MOST_VALUES = 64,     /* an array up to this size is kept as plain values, unless it is indexed */
    MOST_STAGED = 1 << 14 /* and a sample up to this size passes through scratch whole, to be transposed */
};

typedef struct place {
    cursor at; /* of values, an array or a port */
    int rank;
    const int64_t *shape; /* with room_for a symbolic extent */
    expr length;          /* of the first axis, if there is one */
    bool owned;           /* nothing else reads its storage, so it may be updated there */
    kvalue guard;         /* if so, the lanes in which it may; or NO_VALUE for all */
} place;

/* An operand of a lone node for which a reduction's port stands in. See sample.c. */
typedef struct diversion {
    const node_data *lone;
    int operand;
    place total;
} diversion;

/* The kernel that is being built. */
typedef struct workshop {
    kbuilder *builder;
    bool single;
    ports outside;
    LIST(binding) bindings; /* by port */
    LIST(bool) varies;      /* by port: whether each lane has elements of its own */
    LIST(diversion) diversions;
} workshop;

int64_t place_size(place p);
int64_t room_of(type t); /* the place_size of its place */
static inline bool is_uniform(const workshop *w, kvalue v) { return k_instruction(w->builder, v).uniform; }

/* Row-major elements, from where a cursor points. */
place place_over(cursor start, type t);

kvalue extent_of(workshop *w, place p, int axis);

place place_of_values(type t, kvalue *values);
place place_of_constant(workshop *w, type t, const void *elements);
place new_array(workshop *w, type t);

/* A buffer that holds a sample for each lane along an axis of `whole`, or one for all if that is NO_AXIS. */
place place_in_buffer(workshop *w, binding buffer, port_role role, type whole, int axis);

bool is_contiguous(place p);
bool is_in_lanes_port(const workshop *w, place p);
bool same_storage(place a, place b); /* whether the two could overlap */
bool same_place(place a, place b);

/* Views, which own nothing. */
place row_of(workshop *w, place p, kvalue row);
place borrowed(place p);

/* Each of these gives the same elements: in a place of some kind, which is the given one if that will do. */
kvalue *elements_of(workshop *w, place p);
place reshaped(workshop *w, place p, type t);
place addressable(workshop *w, place p); /* not values */
place staged(workshop *w, place p);      /* contiguous, and not where lanes would have to gather it */
place writable(workshop *w, place p);    /* an array that it owns, or a reduction's port */
place copied(workshop *w, place p);      /* values, or a new array */

/* Writes or adds elements of one shape, in the lanes of the destination's guard. */
void move_to(workshop *w, place destination, place source, bool adds);

#endif
