/* Whether arrays that are about to be written share memory with others. */
#ifndef LW_API_OVERLAP_H
#define LW_API_OVERLAP_H

#include "api/value.h"
#include "runtime/overlap.h"

/* The memory that an array stands for. A strided one need not use it all. */
region region_of(const array *a, bool written);

/* Whether two arrays are the same elements in the same order and shape. */
bool same_elements(const array *a, const array *b);

/* Some values, and for each the one among the targets that it may be the same as, or -1. */
typedef struct uses {
    int count;
    const value *values;
    const int *partners; /* NULL if value i goes with target i */
} uses;

/* Whether a target may overlap another, or a value in one of `lists` other than by being its partner. The
 * targets are writable, and array_detach has been called on them. It takes linear time. */
bool any_overlap(int count, const value *targets, int list_count, const uses *lists);

#endif
