/* Places the tasks of a stretch one by one, and counts the registers that they keep in use. */
#include "kernel/stretch.h"

placement placement_new(const stretch *graph) {
    placement p = {graph, NEW(scratch(), task_progress, graph->count),
                   .order = NEW(scratch(), int, graph->count)};
    placement_restart(&p);
    return p;
}

void placement_restart(placement *p) {
    const stretch *graph = p->graph;
    p->load = p->count = p->live = p->peak = 0;
    for (int i = 0; i < graph->count; i++) {
        const task *t = &graph->tasks[i];
        p->progress[i] = (task_progress){.users_left = t->users};
        EACH_EDGE (e, graph, t, before) {
            p->progress[i].waiting += !graph->tasks[e->task].lazy;
            if (e->carries) p->progress[e->task].users_xor ^= i + 1;
        }
    }
}

static void place(placement *p, int index) {
    const task *t = &p->graph->tasks[index];
    p->progress[index].placed = true;
    p->order[p->count++] = index;
    EACH_EDGE (e, p->graph, t, before) {
        if (!e->carries) continue;
        p->live -= --p->progress[e->task].users_left == 0;
        p->progress[e->task].users_xor ^= index + 1;
    }
    if (!t->lazy)
        EACH_EDGE (e, p->graph, t, after) p->progress[e->task].waiting--;
    p->live += t->holds;
    p->peak = MAX(p->peak, p->live);
    p->load += p->live;
}

int place_next(placement *p) {
    while (p->demands.count) {
        int index = p->demands.items[p->demands.count - 1];
        const task *t = &p->graph->tasks[index];
        task_progress *progress = &p->progress[index];
        if (progress->checked < t->before_count) {
            int needed = p->graph->before[t->first_before + progress->checked].task;
            if (p->progress[needed].placed)
                progress->checked++;
            else
                demand_task(p, needed);
            continue;
        }
        p->demands.count--;
        if (progress->placed) continue;
        place(p, index);
        return index;
    }
    return -1;
}

/* Only operands carry, and they come first. */
int pressure_change(const placement *p, int index) {
    const task *t = &p->graph->tasks[index];
    int change = t->holds;
    for (int j = 0; j < MIN(t->before_count, MAX_OPERANDS); j++) {
        edge e = p->graph->before[t->first_before + j];
        if (e.carries) change += !p->progress[e.task].placed - (p->progress[e.task].users_left == 1);
    }
    return change;
}
