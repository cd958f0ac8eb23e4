/* Interleaving. An order that saves registers finishes one chain of dependent instructions before it starts
 * the next, and a CPU looks too few instructions ahead to overlap long ones. So whenever the next task would
 * wait for its operands, this runs a later one that would not, within a budget of registers. */
#include "kernel/stretch.h"

enum {
    LATENCY = 4,         /* tasks between a value and its use */
    SPARE_REGISTERS = 8, /* for work done ahead of its turn */
    HORIZON = 512        /* work from further ahead would tie up the spare registers for too long */
};

typedef struct arrival {
    int turn, time;
} arrival;

/* A turn is a place in the given order. */
typedef struct interleaver {
    placement *placement;
    int *turns;
    uint64_t *ready; /* a bit for each turn whose operands have had time to arrive */
    arrival *arrivals;
    int *unmet; /* edges into each task that have yet to be seen */
    int arrived, expected, time;
    int *borrowed,
        debt; /* the registers taken by each turn that ran early, and by all that have not come yet */
} interleaver;

static void set_ready(interleaver *v, int turn) { v->ready[turn / 64] |= (uint64_t)1 << turn % 64; }

/* The earliest ready turn within the horizon, or else the current one. */
static int earliest_ready(const interleaver *v, int turn) {
    int last = MIN(turn + HORIZON, v->placement->graph->count - 1);
    for (int word = turn / 64; word <= last / 64; word++)
        if (v->ready[word]) return 64 * word + __builtin_ctzll(v->ready[word]);
    return turn;
}

/* A store neither waits nor makes anything wait, so it follows its value at once. */
static void run_task(interleaver *v, int index) {
    placement *p = v->placement;
    demand_task(p, index);
    for (int placed; (placed = place_next(p)) >= 0;) {
        const task *t = &p->graph->tasks[placed];
        v->ready[v->turns[placed] / 64] &= ~((uint64_t)1 << v->turns[placed] % 64);
        if (t->lazy) continue;
        v->time += t->holds;
        EACH_EDGE (e, p->graph, t, after) {
            if (--v->unmet[e->task]) continue;
            if (e->carries && p->graph->tasks[e->task].effect)
                demand_task(p, e->task);
            else
                v->arrivals[v->expected++] = (arrival){v->turns[e->task], v->time + LATENCY - 1};
        }
    }
}

void interleave_chains(placement *p, const int *order) {
    const stretch *graph = p->graph;
    int count = graph->count;
    interleaver v = {p,
                     NEW(scratch(), int, count),
                     NEW(scratch(), uint64_t, count / 64 + 1),
                     NEW(scratch(), arrival, count),
                     .borrowed = NEW(scratch(), int, count),
                     .unmet = NEW(scratch(), int, count)};
    const task_progress *progress = p->progress;
    for (int turn = 0; turn < count; turn++) {
        const task *t = &graph->tasks[order[turn]];
        v.turns[order[turn]] = turn;
        v.unmet[order[turn]] = progress[order[turn]].waiting;
        if (t->holds && !t->fetches && !progress[order[turn]].waiting) set_ready(&v, turn);
    }
    for (int turn = 0; turn < count; v.debt -= v.borrowed[turn++])
        while (!progress[order[turn]].placed && !graph->tasks[order[turn]].lazy) {
            for (; v.arrived < v.expected && v.arrivals[v.arrived].time <= v.time; v.arrived++)
                if (!progress[order[v.arrivals[v.arrived].turn]].placed)
                    set_ready(&v, v.arrivals[v.arrived].turn);
            int chosen = graph->tasks[order[turn]].holds ? earliest_ready(&v, turn) : turn;
            int change = chosen == turn ? 0 : pressure_change(p, order[chosen]);
            if (v.debt + change > SPARE_REGISTERS) chosen = turn, change = 0;
            v.debt += v.borrowed[chosen] = change;
            run_task(&v, order[chosen]);
        }
    for (int turn = 0; turn < count; turn++)
        if (!progress[order[turn]].placed) run_task(&v, order[turn]);
}
