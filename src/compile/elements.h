/* The bottom of a nest: a statement's arithmetic on a box of elements, unrolled into kernel values. */
#ifndef LW_COMPILE_ELEMENTS_H
#define LW_COMPILE_ELEMENTS_H

#include "compile/statement.h"
#include "kernel/builder.h"

typedef enum cursor_kind { CURSOR_VALUES, CURSOR_TABLE, CURSOR_INDEX, CURSOR_ARRAY, CURSOR_PORT } cursor_kind;

/* Where the elements of a box are. The one at position p has the index base + spread + offset + p . strides.
 */
typedef struct cursor {
    cursor_kind kind;
    lw_dtype dtype;
    kvalue *values;         /* VALUES */
    const statement *table; /* TABLE */
    kvalue array;           /* ARRAY, which may hold a wider dtype */
    int port;               /* PORT */

    kvalue base;         /* the part known only at run time, or NO_VALUE */
    kvalue spread;       /* the part that differs between lanes, an int32 or an int64; or NO_VALUE */
    int64_t lane_stride; /* of an ARRAY, in a sweep */
    int64_t offset;
    int64_t *strides;
    kvalue *late_strides; /* strides known only at run time, NO_VALUE for the others; or NULL */
} cursor;

/* A cursor of some kind at index 0, which no axis moves yet. */
cursor cursor_new(cursor_kind kind, lw_dtype dtype, int depth);

/* These move a cursor by a uniform amount: of elements, or of steps along an axis. */
void cursor_advance(kbuilder *b, cursor *c, kvalue elements);
void cursor_step(kbuilder *b, cursor *c, int axis, kvalue steps);
kvalue cursor_stride(kbuilder *b, const cursor *c, int axis);

kvalue cursor_index(kbuilder *b, const cursor *c, const int64_t *position, int depth);
kvalue cursor_read(kbuilder *b, const cursor *c, const int64_t *position, int depth);
void cursor_write(kbuilder *b, const cursor *c, const int64_t *position, int depth, kvalue v);

/* Steps through a box in row-major order. It is false after the last position, and back at the first. */
bool next_position(int64_t *position, const int64_t *spans, int count);
int64_t box_size(const int64_t *spans, int count);

/* The kind of port that does a primitive's reduction. */
port_role role_of(primitive op);

/* A pointwise primitive or a conversion, whose result has this dtype, on one element of each operand. */
kvalue compute_element(kbuilder *b, primitive op, lw_dtype dtype, const kvalue *x);

/* The result's elements in a box of `spans`, one for each axis, in row-major order. An assembled statement's
 * box spans its cut axes whole. A reduction adds on to `totals`, unless that is NULL. */
kvalue *compute_box(kbuilder *b, const statement *s, const int64_t *spans, const cursor *operands,
                    const kvalue *totals);

/* About how many instructions one step of a statement's nest takes: many, for a math function. */
int element_cost(const statement *s);

/* Turns a small statement that reads only constants into a table, so that kernels fold its elements. */
void fold_to_table(const statements *all, statement *s);

#endif
