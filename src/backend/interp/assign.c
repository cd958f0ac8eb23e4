/* Gives each value a cell. Tiles share registers by liveness, and a value that is read from an array or a
 * variable stays where it is if nothing overwrites it in time. Positions here are those of steps. */
#include "backend/interp/decode.h"

typedef struct span {
    int first, last; /* the steps that mention a value; a loop that it enters counts to its end */
    kvalue stand_in; /* the value that is used in its place, or itself */
} span;

typedef struct assigner {
    decoding *d;
    span *spans;
    LIST(int) open_loops;
    int *loop_ends;
    LIST(int) free_cells[sizeof(scalar) + 1]; /* of registers, by size; the one freed last is the warmest */
} assigner;

static void mention(assigner *a, kvalue v, int at) {
    if (v == NO_VALUE) return;
    span *s = &a->spans[v];
    if (s->first < 0) s->first = at;
    int last = at;
    for (int i = a->open_loops.count - 1; i >= 0 && a->open_loops.items[i] > s->first; i--)
        last = a->loop_ends[a->open_loops.items[i]];
    s->last = MAX(s->last, last);
    mention(a, a->d->values.items[v].backing, at);
}

static void find_spans(assigner *a) {
    const chosen_step *steps = a->d->steps.items;
    for (kvalue v = 0; v < a->d->values.count; v++) a->spans[v] = (span){-1, -1, v};
    for (int at = 0; at < a->d->steps.count; at++) {
        if (steps[at].step.run == begin_loop) PUSH(scratch(), &a->open_loops, at);
        if (steps[at].step.run == end_loop) a->loop_ends[a->open_loops.items[--a->open_loops.count]] = at;
    }
    for (int at = 0; at < a->d->steps.count; at++) {
        const step *s = &steps[at].step;
        mention(a, s->result, at);
        mention(a, steps[at].storage, at);
        for (int j = 0; j < MAX_OPERANDS; j++) mention(a, s->operands[j], at);
        if (s->run == begin_loop) PUSH(scratch(), &a->open_loops, at);
        if (s->run == end_loop) a->open_loops.count--;
    }
}

static bool is_array(const decoding *d, kvalue storage) { return d->k->instructions[storage].op == K_ARRAY; }

/* A step may read from the storage that it writes, since it works lane by lane. But once an array is dead,
 * any other may lie across it at an offset. */
static void drop_snapshots(assigner *a) {
    decoding *d = a->d;
    int count = d->steps.count;
    int *next_array_write = NEW(scratch(), int, count + 1), *next_write = NEW(scratch(), int, d->k->count);
    next_array_write[count] = count;
    for (int at = count - 1; at >= 0; at--) {
        chosen_step *chosen = &d->steps.items[at];
        kvalue storage = chosen->storage;
        bool writes = chosen->effect == EFFECT_WRITE;
        next_array_write[at] = writes && is_array(d, storage) ? at : next_array_write[at + 1];
        if (writes) next_write[storage] = at;
        if (chosen->effect != EFFECT_SNAPSHOT) continue;
        span *copy = &a->spans[chosen->step.result], *source = &a->spans[chosen->step.operands[0]];
        if (next_write[storage] && copy->last > next_write[storage]) continue;
        if (is_array(d, storage) && copy->last >= next_array_write[a->spans[storage].last + 1]) continue;
        copy->stand_in = chosen->step.operands[0];
        source->last = MAX(source->last, copy->last);
        chosen->step.run = NULL;
    }
}

static void take_register(assigner *a, kvalue v) {
    decoding *d = a->d;
    if (v == NO_VALUE || d->values.items[v].cell >= 0) return;
    int size = d->values.items[v].register_size;
    if (!a->free_cells[size].count) {
        PUSH(scratch(), &a->free_cells[size], d->cell_count++);
        PUSH(scratch(), &d->register_sizes, size);
    }
    d->values.items[v].cell = a->free_cells[size].items[--a->free_cells[size].count];
}

static void free_register(assigner *a, kvalue v, int at) {
    if (v == NO_VALUE || a->spans[v].last != at) return;
    step_value value = a->d->values.items[v];
    a->spans[v].last = -1;
    if (value.register_size) PUSH(scratch(), &a->free_cells[value.register_size], value.cell);
    free_register(a, value.backing, at);
}

static int cell_of(const assigner *a, kvalue v) { return v == NO_VALUE ? 0 : a->d->values.items[v].cell; }

/* Operands are freed first, so that the result can take the place of one. */
static void assign_step(assigner *a, step *s, int at) {
    for (int j = MAX_OPERANDS - 1; j >= 0; j--) {
        kvalue v = s->operands[j] == NO_VALUE ? NO_VALUE : a->spans[s->operands[j]].stand_in;
        take_register(a, v);
        free_register(a, v, at);
        s->operands[j] = cell_of(a, v);
    }
    take_register(a, s->result);
    free_register(a, s->result, at);
    s->result = cell_of(a, s->result);
}

/* What lives until a loop's end is no operand of that step, so each step has a chain of those that die. */
static void assign_registers(assigner *a) {
    decoding *d = a->d;
    kvalue *dying = NEW(scratch(), kvalue, d->steps.count), *next = NEW(scratch(), kvalue, d->values.count);
    for (int at = 0; at < d->steps.count; at++) dying[at] = NO_VALUE;
    for (kvalue v = 0; v < d->values.count; v++) {
        const span *s = &a->spans[v];
        if (s->first < 0 || s->stand_in != v || !d->values.items[v].register_size) continue;
        next[v] = dying[s->last];
        dying[s->last] = v;
    }
    for (int at = 0; at < d->steps.count; at++) {
        if (d->steps.items[at].step.run) assign_step(a, &d->steps.items[at].step, at);
        for (kvalue v = dying[at]; v != NO_VALUE; v = next[v]) free_register(a, v, at);
    }
}

void assign_cells(decoding *d) {
    assigner a = {d, NEW(scratch(), span, d->values.count), .loop_ends = NEW(scratch(), int, d->steps.count)};
    find_spans(&a);
    drop_snapshots(&a);
    d->cell_count = 2 * d->k->port_count + d->constants.count;
    for (kvalue v = 0; v < d->values.count; v++) {
        step_value *value = &d->values.items[v];
        if (value->cell < 0 && !value->register_size && a.spans[v].first >= 0) value->cell = d->cell_count++;
    }
    assign_registers(&a);
}
