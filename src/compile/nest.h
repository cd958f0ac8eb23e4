/* Nests: the loops of a kernel, and where each statement's elements live.
 *
 * The root of a nest is its kernel, and runs along the lanes. Below it, long axes become loops, one level at
 * a time. The leaves are straight-line code, with the axes that remain unrolled.
 *
 * In a row kernel the root runs along the rows instead, and a statement's innermost loop may be a sweep. */
#ifndef LW_COMPILE_NEST_H
#define LW_COMPILE_NEST_H

#include "compile/axes.h"
#include "compile/fusion.h"
#include "compile/segments.h"

enum { LANES = 0, UNROLLED = -1 };

typedef struct nest {
    const struct nest *parent;
    int level;
    fused group;
    const segments *loop; /* NULL for the root and the leaves */
    int64_t block;        /* how many indices each step of the loop unrolls */
    bool sweeps;
    int child_count;
    struct nest *children;
} nest;

typedef struct site {
    int kernel;          /* the number of the kernel that computes it, from 1 */
    bool exported;       /* a later kernel reads it, or it is an output */
    bool kept;           /* the rest of its kernel reads it, after the nest */
    int swept;           /* in a row kernel, the axis that its lanes take; else NO_AXIS */
    int *levels;         /* for each axis: LANES, the level of its loop, or UNROLLED */
    const nest *reducer; /* its outermost loop over an axis that it reduces, or NULL */
    const nest *scope;   /* in whose body its finished elements are plain values; NULL if they never are */
    const nest *home;    /* in whose body an array holds them; NULL if none need */
    bool scattered;      /* it is assembled in its array, a piece at a time */
    bool staged;         /* it is exported from its array, once that is complete */
} site;

/* What is known of all the statements while their kernels are made. */
typedef struct planner {
    statements *all;
    const axis_class *classes;
    site *sites;
    int *marks; /* an int for each statement, which whoever borrows it leaves 0 */
} planner;

/* How much to unroll: axes up to `extent`, while a statement's box stays within `box` elements. */
typedef struct unrolling {
    int64_t extent, box;
} unrolling;

static inline const statement *planned(const planner *p, int index) { return &p->all->list.items[index]; }

planner planner_new(statements *all);

/* The kernels, in an order in which they can run. Sets each site's `kernel` and `exported`. */
fused_list find_kernels(planner *p);

/* Sets the rest of the kernel's sites. It may be called again with other limits. For a row kernel, `swept`
 * has each member's swept axis or NO_AXIS; otherwise it is NULL. */
const nest *nest_kernel(planner *p, fused group, const int *swept, unrolling limits);

const segments *segments_of(const planner *p, fused group);

/* Whether the nest that a kernel has now also keeps within these limits. */
bool unrolls_within(const planner *p, fused group, unrolling limits);

/* The instructions that a nest would unroll into if nothing folded. */
double nest_cost(const planner *p, const nest *n);

/* Whether a statement copies this operand in loops of its own. */
bool copies_in_loops(const planner *p, int index, const access *a);

/* Whether a statement can take this operand, which its own kernel computes, from plain values. */
bool reads_values(const planner *p, int index, const nest *leaf, const access *a);

#endif
