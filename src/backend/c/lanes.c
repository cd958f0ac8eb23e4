/* Choosing how many lanes run together: the width of a vector, and how many groups are interleaved. */
#include "backend/backend.h"
#include "backend/c/layout.h"
#include "backend/c/timing.h"
#include "base/error.h"

enum {
    MOST_GROUPS = 4,
    INTERLEAVED_BYTES = 16 << 10, /* interleaving may not push the arrays out of the first cache */
    RECURRENT_WEIGHT = 4000, /* but recurrences can leave the CPU so idle that they are worth more of both */
    RECURRENT_BYTES = 4 << 20,
    ASSUMED_TRIPS = 16,
    SWEPT_WEIGHT = 400 /* of a sweep's step, with all its groups */
};

bool is_vector(const kernel *k, const instruction *in) { return !k->single && !in->uniform; }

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

/* How often each instruction runs for one group. */
static const double *count_runs(const kernel *k) {
    const int64_t *trips = known_trips(k->instructions, k->count);
    double *runs = NEW(scratch(), double, k->count), now = 1;
    for (kvalue v = 0; v < k->count; v++) {
        const instruction *in = &k->instructions[v];
        runs[v] = now;
        if (in->op == K_LOOP)
            now =
                MIN(now * (double)(trips[v] ? (uint64_t)trips[v] : MIN(in->immediate, ASSUMED_TRIPS)), 1e15);
        if (in->op == K_SWEEP) now *= (double)in->immediate;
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

/* Whether a loop takes adjacent lanes from a port. Its trips are far apart in memory, so each should use
 * whole lines. */
static bool strides_through_memory(const kernel *k, const double *runs) {
    for (kvalue v = 0; v < k->count; v++) {
        const instruction *in = &k->instructions[v];
        if ((in->op == K_LOAD || in->op == K_STORE) && runs[v] > 1 && k->ports[in->immediate].stride == 1)
            return true;
    }
    return false;
}

static int choose_groups(const kernel *k, const layout *l, const double *runs) {
    int64_t weight = 0;
    for (kvalue v = 0; v < k->count; v++) weight += weight_of(k, l, v);
    timing t = time_group(k, runs);
    bool recurrent = 2 * t.in_loops > t.waiting;
    int64_t most_weight = recurrent ? RECURRENT_WEIGHT : INTERLEAVED_WEIGHT;
    int64_t most_bytes = recurrent && t.waiting > 1.5 * t.busy ? RECURRENT_BYTES : INTERLEAVED_BYTES;
    double worth_doubling[MOST_GROUPS] = {[1] = 0.9, [2] = recurrent ? 2.7 : 3.6};
    int most = k->revisits_slots ? MIN(MOST_GROUPS, PARTIALS / l->width) : MOST_GROUPS, groups = 1;
    while (groups < most && t.waiting > worth_doubling[groups] * t.busy &&
           2 * groups * weight <= most_weight && 2 * groups * l->group_bytes <= most_bytes)
        groups *= 2;
    int fewest = strides_through_memory(k, runs) ? CACHE_LINE / l->vector_bytes : 1;
    while (groups < MIN(most, fewest) && 2 * groups * weight <= INTERLEAVED_WEIGHT) groups *= 2;
    return groups;
}

/* A sweep has no recurrence but its totals, so its groups only let long chains overlap. */
static void choose_sweep_groups(const kernel *k, layout *l) {
    for (kvalue v = 0, weight = 0; v < k->count; v++) {
        const instruction *in = &k->instructions[v];
        weight = in->op == K_SWEEP ? 0 : weight + weight_of(k, l, v);
        if (in->op != K_END || k->instructions[in->operands[0]].op != K_SWEEP) continue;
        int64_t lanes = (int64_t)k->instructions[in->operands[0]].immediate;
        int groups = MOST_GROUPS;
        while (groups > 1 && (groups * weight > SWEPT_WEIGHT || groups * l->width > lanes)) groups /= 2;
        l->placements[in->operands[0]].groups = groups;
    }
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
    l->groups = k->single || k->by_rows ? 1 : choose_groups(k, l, runs);
    if (!k->by_rows) return;
    l->group_bytes = k->scratch_bytes + LANE_BLOCK * (int64_t)sizeof(scalar); /* a tail takes whole vectors */
    choose_sweep_groups(k, l);
}
