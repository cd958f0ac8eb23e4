/* Choosing how many lanes run together: the width of a vector, and how many groups are interleaved. */
#include "backend/backend.h"
#include "backend/c/layout.h"
#include "base/error.h"

enum {
    MOST_GROUPS = 4,
    INTERLEAVED_BYTES = 16 << 10, /* interleaving may not push the arrays out of the first cache */
    /* A recurrence this many cycles long leaves the CPU so idle that it is worth more code, and more memory.
     */
    SLOW_RECURRENCE = 24,
    RECURRENT_WEIGHT = 6000,
    RECURRENT_BYTES = 4 << 20,
    ASSUMED_TRIPS = 16
};

bool is_vector(const kernel *k, const instruction *in) {
    return !k->single && (!in->uniform || in->op == K_STORE || in->op == K_ACCUMULATE);
}

static bool is_long_vector(const kernel *k, kvalue v) {
    return is_vector(k, &k->instructions[v]) && dtype_size(k->instructions[v].dtype) == 8;
}

static bool touches_long_vector(const kernel *k, kvalue v) {
    const instruction *in = &k->instructions[v];
    bool touches = is_long_vector(k, v);
    for (int j = 0; j < kernel_ops[in->op].operand_count; j++) touches |= is_long_vector(k, in->operands[j]);
    return touches;
}

bool has_halves(const kernel *k, const layout *l, kvalue v) { return l->halved && is_long_vector(k, v); }

bool works_by_halves(const kernel *k, const layout *l, kvalue v) {
    return l->halved && touches_long_vector(k, v);
}

static int weight_of_vector(const kernel *k, const instruction *in) {
    if (has_varying_index(k->instructions, in)) return 10;
    switch (in->op) {
    case K_CONSTANT:
    case K_ARRAY: return 0;
    case K_LOAD:
    case K_STORE:
    case K_ACCUMULATE:
    case K_RARE: return in->uniform ? 1 : 5;
    case K_FILL:
    case K_DRAIN: return 10;
    default: return 1;
    }
}

int weight_of(const kernel *k, const layout *l, kvalue v) {
    return weight_of_vector(k, &k->instructions[v]) << works_by_halves(k, l, v);
}

/* In cycles, on a typical CPU. */
static int latency_of(const kernel *k, const instruction *in) {
    static const int8_t of_floats[KERNEL_OP_COUNT] = {
        [K_ADD] = 4,   [K_SUB] = 4,   [K_MUL] = 4,  [K_FMA] = 4,   [K_MIN] = 4,  [K_MAX] = 4, [K_DIV] = 13,
        [K_SQRT] = 15, [K_FLOOR] = 6, [K_CEIL] = 6, [K_TRUNC] = 6, [K_RINT] = 6, [K_CAST] = 4};
    if (has_varying_index(k->instructions, in)) return 20;
    return dtype_is(in->dtype, KIND_FLOAT) ? MAX(of_floats[in->op], 1) : 1;
}

/* How often each instruction runs for one group. */
static const double *count_runs(const kernel *k) {
    const int64_t *trips = known_trips(k->instructions, k->count);
    double *runs = NEW(scratch(), double, k->count), now = 1;
    for (kvalue v = 0; v < k->count; v++) {
        const instruction *in = &k->instructions[v];
        runs[v] = now;
        if (in->op == K_LOOP) now = MIN(now * (trips[v] ? (double)trips[v] : ASSUMED_TRIPS), 1e15);
        if (in->op == K_END) now = runs[in->operands[0]];
    }
    return runs;
}

/* Counters and indices should not halve the lanes of a kernel that works in float32. */
static bool should_halve(const kernel *k, const double *runs) {
    double all = 0, wide = 0;
    for (kvalue v = 0; v < k->count; v++) {
        if (!is_vector(k, &k->instructions[v]) || !is_statement(&k->instructions[v])) continue;
        all += runs[v];
        wide += touches_long_vector(k, v) ? runs[v] : 0;
    }
    return wide > 0 && 2 * wide <= all;
}

typedef struct open_loop {
    kvalue start;
    int recurrence;
} open_loop;

/* In cycles, for one group. Straight-line code waits for its longest chain, and each step of a loop for the
 * longest chain from a variable to a variable. */
typedef struct timing {
    double busy, waiting;
    double slow; /* the part of the waiting that is for slow recurrences */
} timing;

static timing time_group(const kernel *k, const double *runs) {
    int *chains = NEW(scratch(), int, k->count); /* in a loop, 0 unless it starts at a variable */
    int longest = 0;
    LIST(open_loop) loops = {0};
    PUSH(scratch(), &loops, (open_loop){0});
    timing t = {.busy = 1};
    for (kvalue v = 0; v < k->count; v++) {
        const instruction *in = &k->instructions[v];
        open_loop *loop = &loops.items[loops.count - 1];
        if (in->op == K_LOOP) {
            PUSH(scratch(), &loops, (open_loop){v, 0});
        } else if (in->op == K_END && k->instructions[in->operands[0]].op == K_LOOP) {
            t.waiting += runs[v] * loop->recurrence;
            if (loop->recurrence >= SLOW_RECURRENCE) t.slow += runs[v] * loop->recurrence;
            loops.count--;
        } else if (is_vector(k, in) && is_statement(in)) {
            for (int i = 0; i < kernel_ops[in->op].operand_count; i++)
                if (in->operands[i] >= loop->start) chains[v] = MAX(chains[v], chains[in->operands[i]]);
            if (chains[v] || loops.count == 1 || in->op == K_GET) chains[v] += latency_of(k, in);
            if (in->op == K_SET) loop->recurrence = MAX(loop->recurrence, chains[v] - 2);
            if (loops.count == 1) longest = MAX(longest, chains[v]);
            if (in->op != K_GET && in->op != K_SET) t.busy += runs[v] / 2;
        }
    }
    t.waiting += longest;
    return t;
}

static int choose_groups(const kernel *k, const layout *l, const double *runs) {
    int64_t weight = 0;
    for (kvalue v = 0; v < k->count; v++) weight += weight_of(k, l, v);
    timing t = time_group(k, runs);
    bool recurrent = 2 * t.slow > t.waiting;
    int64_t most_weight = recurrent ? RECURRENT_WEIGHT : INTERLEAVED_WEIGHT;
    int64_t most_bytes = recurrent ? RECURRENT_BYTES : INTERLEAVED_BYTES;
    int most = k->revisits_slots ? MIN(MOST_GROUPS, PARTIALS / l->width) : MOST_GROUPS, groups = 1;
    while (groups < most && t.waiting > 0.9 * groups * groups * t.busy &&
           2 * groups * weight <= most_weight && 2 * groups * l->group_bytes <= most_bytes)
        groups *= 2;
    return groups;
}

/* Bools take the size that most comparisons make and most selections need, so that few are resized. */
static int choose_mask_size(const kernel *k, int widest) {
    int votes[sizeof(scalar) + 1] = {0}, best = widest;
    for (const instruction *in = k->instructions; in < k->instructions + k->count; in++) {
        if (!is_vector(k, in) || in->op < K_EQ || in->op > K_SELECT) continue;
        lw_dtype dtype = k->instructions[in->operands[1]].dtype;
        if (dtype != LW_BOOL) votes[dtype_size(dtype)]++;
    }
    for (int size = widest / 2; size; size /= 2)
        if (votes[size] > votes[best]) best = size;
    return best;
}

void choose_lanes(const kernel *k, const target *cpu, layout *l) {
    const double *runs = count_runs(k);
    int widest = 1;
    for (kvalue v = 0; v < k->count; v++)
        if (is_vector(k, &k->instructions[v])) widest = MAX(widest, dtype_size(k->instructions[v].dtype));
    l->halved = widest == 8 && should_halve(k, runs);
    widest >>= l->halved;
    l->mask_size = choose_mask_size(k, widest);
    l->width = k->single ? 1 : MIN(cpu->vector_bytes / widest, LANE_BLOCK);
    l->vector_bytes = l->width * widest;
    l->group_bytes = (k->scratch_bytes + 7) / 8 * 8 * l->width;
    l->groups = k->single ? 1 : choose_groups(k, l, runs);
}
