/* Orders a stretch to keep few values live. No one rule suits all code, so it tries a few and measures. */
#include <limits.h>

#include "kernel/stretch.h"

/* Every target has registers for this many, so a search that gets there is over. */
enum { FEW_VALUES = 8 };

/* A value with more users than this will live long whatever is done, so they gain nothing by hurrying. */
enum { FEW_USERS = 8 };

typedef struct strategy {
    bool from_results; /* work back from each result in turn, and not through the code as it was written */
    bool exhausts;     /* hurry all users of a new value, and not only those that free a register */
} strategy;

static const strategy strategies[] = {
    {true, false},  /* for trees, such as the rows of a matrix product */
    {false, false}, /* for recurrences with several results, such as a chain and its tangents */
    {true, true},   /* for pointwise work that feeds several results, such as a sum and its gradient */
};

static void hurry(placement *p, int index, bool at_any_cost) {
    const task_progress *progress = &p->progress[index];
    if (progress->placed || progress->waiting || p->graph->tasks[index].fetches) return;
    if (at_any_cost || pressure_change(p, index) <= 0) demand_task(p, index);
}

/* Demands what placing a task has made worth doing at once: the earliest of them last, so that it goes first.
 */
static void hurry_followers(placement *p, int index, strategy how) {
    const stretch *graph = p->graph;
    const task *t = &graph->tasks[index];
    EACH_EDGE (e, graph, t, before) {
        const task_progress *source = &p->progress[e->task];
        if (e->carries && source->users_left == 1 && source->users_xor)
            hurry(p, source->users_xor - 1, false);
    }
    if (t->lazy && !t->holds) return;
    for (int i = t->after_count - 1; i >= 0; i--) {
        edge e = graph->after[t->first_after + i];
        hurry(p, e.task, how.exhausts && e.carries && t->users <= FEW_USERS);
    }
}

static void follow_strategy(placement *p, strategy how) {
    for (int leftovers = 0; leftovers < 2; leftovers++)
        for (int i = 0; i < p->graph->count; i++) {
            const task *t = &p->graph->tasks[i];
            bool leads = !t->fetches && (!how.from_results || t->effect || !t->after_count);
            if (p->progress[i].placed || !(leads || leftovers)) continue;
            demand_task(p, i);
            for (int placed; (placed = place_next(p)) >= 0;) hurry_followers(p, placed, how);
        }
}

/* Leaves the placement empty again. */
const int *order_for_pressure(placement *p) {
    int *best = NEW(scratch(), int, p->graph->count), best_peak = INT_MAX;
    int64_t least_load = INT64_MAX;
    for (int i = 0; i < COUNT_OF(strategies) && best_peak > FEW_VALUES; i++) {
        follow_strategy(p, strategies[i]);
        if (p->load < least_load) {
            int *spare = best;
            best = p->order, p->order = spare;
            least_load = p->load, best_peak = p->peak;
        }
        placement_restart(p);
    }
    return best;
}
