/* Timing. Code outside loops waits for its longest chain, and a loop for the chains that pass from trip to
 * trip, through variables and arrays. Those are found by playing a few trips through, leaving out inner
 * loops, and branches that more lanes would only take more often. */
#include "backend/c/timing.h"

#include <string.h>

#include "backend/c/layout.h"
#include "base/error.h"
#include "base/table.h"

enum {
    WINDOW = 100,       /* the instructions that a CPU has waiting to start */
    MEMORY_LATENCY = 8, /* from a write to a read of it */
    PLAYED_TRIPS = 4,
    REMEMBERED_WRITES = 64
};

typedef struct element_write {
    uint64_t element;
    int ready;
} element_write;

typedef struct player {
    const kernel *k;
    kvalue *ends; /* of each block */
    int *ready; /* the cycle at which each value is there; in a loop, 0 unless it comes from a trip before */
    uint64_t *numbers; /* for each index, one that is equal to another's if the indices surely are */
    element_write writes[REMEMBERED_WRITES];
} player;

/* In cycles, on a typical CPU. */
static int latency_of(const kernel *k, const instruction *in) {
    static const int8_t of_floats[KERNEL_OP_COUNT] = {
        [K_ADD] = 4,   [K_SUB] = 4,   [K_MUL] = 4,  [K_FMA] = 4,   [K_MIN] = 4,  [K_MAX] = 4, [K_DIV] = 13,
        [K_SQRT] = 15, [K_FLOOR] = 6, [K_CEIL] = 6, [K_TRUNC] = 6, [K_RINT] = 6, [K_CAST] = 4};
    if (has_varying_index(k->instructions, in)) return 20;
    return dtype_is(in->dtype, KIND_FLOAT) ? MAX(of_floats[in->op], 1) : 1;
}

static uint64_t number_of(const player *p, kvalue v, int trip) {
    const instruction *in = &p->k->instructions[v];
    switch (in->op) {
    case K_CONSTANT: return in->immediate;
    case K_ADD: return p->numbers[in->operands[0]] + p->numbers[in->operands[1]];
    case K_SUB: return p->numbers[in->operands[0]] - p->numbers[in->operands[1]];
    case K_MUL: return p->numbers[in->operands[0]] * p->numbers[in->operands[1]];
    default: return hash_mix((uint64_t)v, (uint64_t)trip << 32);
    }
}

/* Passes the time on through the element that a READ or a WRITE touches. */
static int through_memory(player *p, const instruction *in, int ready) {
    uint64_t element = hash_mix(hash_mix(0, (uint64_t)in->operands[0]), p->numbers[in->operands[1]]);
    element_write *latest = &p->writes[element % REMEMBERED_WRITES];
    if (in->op == K_WRITE) *latest = (element_write){element, ready + MEMORY_LATENCY};
    return in->op == K_READ && latest->element == element ? MAX(ready, latest->ready) : ready;
}

/* Plays one trip of a loop, or all the code outside loops. Returns when it is over, and counts its work. */
static int play(player *p, kvalue loop, int trip, int *length) {
    int over = 0;
    *length = 0;
    for (kvalue v = loop + 1; v < (loop == NO_VALUE ? p->k->count : p->ends[loop]); v++) {
        const instruction *in = &p->k->instructions[v];
        if (in->op == K_LOOP || (in->op == K_IF && is_divergent(p->k->instructions, in))) v = p->ends[v];
        if (is_control(in->op)) continue;
        p->numbers[v] = number_of(p, v, trip);
        if (!is_vector(p->k, in) || !is_statement(in)) continue;
        int ready = in->op == K_GET ? MAX(p->ready[in->operands[0]], 1) : 0;
        for (int j = in->op == K_SET; j < kernel_ops[in->op].operand_count; j++)
            if (in->operands[j] > loop) ready = MAX(ready, p->ready[in->operands[j]]);
        if (in->op == K_READ || in->op == K_WRITE) ready = through_memory(p, in, ready);
        bool works = in->op < K_VARIABLE;
        p->ready[v] = ready + (works && (ready || loop == NO_VALUE) ? latency_of(p->k, in) : 0);
        if (in->op == K_SET) p->ready[in->operands[0]] = ready;
        if (loop == NO_VALUE || writes_storage(in->op)) over = MAX(over, p->ready[v]);
        *length += works;
    }
    return over;
}

/* The cycles that each trip waits. Trips overlap only as far as the CPU sees ahead. */
static int time_trip(player *p, kvalue loop) {
    for (kvalue v = loop; v < p->ends[loop]; v++)
        if (p->k->instructions[v].op == K_GET) p->ready[p->k->instructions[v].operands[0]] = 0;
    memset(p->writes, 0, sizeof p->writes);
    int over[PLAYED_TRIPS], length = 0;
    for (int trip = 0; trip < PLAYED_TRIPS; trip++) {
        p->numbers[loop] = hash_mix(0, (uint64_t)loop) + (uint64_t)trip;
        over[trip] = play(p, loop, trip, &length);
    }
    int recurrence = (over[PLAYED_TRIPS - 1] - over[1]) / (PLAYED_TRIPS - 2);
    return MAX(recurrence, (int)((int64_t)over[0] * MIN(length, WINDOW) / WINDOW));
}

timing time_group(const kernel *k, const double *runs) {
    player p = {k, NEW(scratch(), kvalue, k->count), NEW(scratch(), int, k->count),
                .numbers = NEW(scratch(), uint64_t, k->count)};
    timing t = {.busy = 1};
    for (kvalue v = 0; v < k->count; v++) {
        const instruction *in = &k->instructions[v];
        if (in->op == K_END) p.ends[in->operands[0]] = v;
        if (is_vector(k, in) && is_statement(in) && in->op != K_GET && in->op != K_SET) t.busy += runs[v] / 2;
    }
    int length = 0, outside = play(&p, NO_VALUE, 0, &length);
    for (kvalue v = 0; v < k->count; v++)
        if (k->instructions[v].op == K_LOOP) t.in_loops += runs[p.ends[v]] * time_trip(&p, v);
    t.waiting = outside + t.in_loops;
    return t;
}
