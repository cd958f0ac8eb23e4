/* What the two halves of lowering share: lower.c emits loops and statements, and sweeps.c a row kernel's
 * sweeps. */
#ifndef LW_COMPILE_EMITTER_H
#define LW_COMPILE_EMITTER_H

#include "compile/lower.h"

struct holding {
    kvalue *values;    /* the box that was last finished */
    kvalue *variables; /* a reduction's totals, while its loops run */
    kvalue *swept;     /* the variables that take a reduction's totals over one sweep */
    cursor array;      /* where its array starts */
};

typedef struct emitter {
    const planner *planner;
    holding *holdings;
    kbuilder *builder;
    ports *outside;
    const cursor *sources; /* by statement, when the nest is a stretch of a larger kernel; else NULL */
    bool by_rows;
    const nest *prefetches; /* the sweep that does, or NULL */
    kvalue sweep;           /* in a row kernel, the latest */
    /* For each open loop, by level: the first index of its present step, and how many the step covers. */
    kvalue firsts[MAX_DEPTH + 1];
    int64_t widths[MAX_DEPTH + 1];
    expr segment_starts[MAX_DEPTH + 1];
} emitter;

static inline const site *site_of(const emitter *e, int index) { return &e->planner->sites[index]; }

static inline bool sweeps_terms(const emitter *e, int index) {
    return site_of(e, index)->swept >= planned(e->planner, index)->rank;
}

/* The box that is unrolled in the body of a nest at this level. Gives the number of its results. */
int64_t spans_within(const emitter *e, int index, int level, int count, int64_t *spans);

/* One step of a reduction whose loops are open. Its totals are in variables, or else in its array. */
void emit_partial(emitter *e, int index, const statement *s, int here, const int64_t *spans,
                  const cursor *operands);

/* A loop's body, for `width` of its indices from `first` on. */
void emit_step(emitter *e, const nest *n, kvalue first, int64_t width);

/* Comes before anything else in a row kernel. */
void begin_rows(emitter *e, const nest *root);

void emit_sweeps(emitter *e, const nest *n);

/* The body of a reduction along the open sweep. */
void emit_totals(emitter *e, int index, const int64_t *spans, const cursor *operands);

/* Copies adjacent elements. A cursor's port must have a stride of 1. */
void sweep_run(emitter *e, cursor from, cursor to, expr length);

#endif
