/* A stretch is the straight-line code between two instructions of control, as a graph of what must precede
 * what. Its tasks are its instructions, numbered from 0. */
#ifndef LW_KERNEL_STRETCH_H
#define LW_KERNEL_STRETCH_H

#include "kernel/passes.h"

typedef struct edge {
    int task;
    bool carries; /* it passes a value that takes a register, and does more than fix an order */
} edge;

typedef struct task {
    int first_before, before_count; /* the longest chain comes first */
    int first_after, after_count;
    int users;    /* the tasks that read its register, and one more if code after the stretch does */
    int height;   /* the longest chain of tasks that ends with it */
    bool holds;   /* its value takes a register */
    bool effect;  /* it changes memory or a variable */
    bool fetches; /* it costs next to nothing, so it belongs just before its first use */
    bool lazy;    /* it fetches, and so does all that precedes it: it can be placed at any time */
} task;

typedef struct stretch {
    int count;
    task *tasks;
    edge *before, *after;
} stretch;

/* Visits the edges on one side of a task: `before` or `after`. */
#define EACH_EDGE(e, graph, t, side)                                                                         \
    for (const edge *e = (graph)->side + (t)->first_##side, *e##_end = e + (t)->side##_count; e < e##_end;   \
         e++)

typedef struct dependence_finder dependence_finder;

dependence_finder *dependence_finder_new(listing code, int port_count, bool single);
stretch find_dependences(dependence_finder *finder, kvalue begin, kvalue end);

typedef struct task_progress {
    bool placed;
    int waiting;    /* the tasks before it that are neither placed nor lazy */
    int checked;    /* how many of those before it are known to be placed */
    int users_left; /* not placed yet */
    int users_xor;  /* of their numbers plus one, which names the last one */
} task_progress;

/* An order of a stretch's tasks, as it is made. */
typedef struct placement {
    const stretch *graph;
    task_progress *progress;
    LIST(int) demands;
    int *order, count;
    int live, peak; /* registers in use */
    int64_t load;   /* the sum of `live` over all that is placed */
} placement;

placement placement_new(const stretch *graph);
void placement_restart(placement *p);

/* Asks for a task, ahead of all earlier demands. */
static inline void demand_task(placement *p, int index) { PUSH(scratch(), &p->demands, index); }

/* Places and returns one task that the latest demand needs, depth first; or -1 once all demands are met. */
int place_next(placement *p);

/* How many more registers would be in use after a task that waits for nothing. */
int pressure_change(const placement *p, int index);

/* Each starts from an empty placement. The first finds an order that keeps few values live. The second
 * places the tasks close to a given order, but overlaps independent chains. */
const int *order_for_pressure(placement *p);
void interleave_chains(placement *p, const int *order);

#endif
