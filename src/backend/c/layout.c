/* Laying out a kernel's C code. */
#include "backend/c/layout.h"

#include "backend/backend.h"
#include "base/error.h"

enum {
    PIECE_WEIGHT = 600, /* gcc's time grows faster than the length of a function */
    MOST_GROUPS = 4,
    INTERLEAVED_WEIGHT = 1200,    /* beyond this, interleaving costs more in compiling than it gains */
    INTERLEAVED_BYTES = 16 << 10, /* nor may it push the arrays out of the first cache */
    ASSUMED_TRIPS = 16
};

bool is_vector(const kernel *k, const instruction *in) {
    if (k->single || in->op == K_LOOP || in->op == K_END) return false;
    return !in->uniform || in->op == K_STORE || in->op == K_ACCUMULATE;
}

/* About how much code an instruction makes for one group. */
static int weight_of(const instruction *in) {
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

/* In cycles, on a typical CPU. */
static int latency_of(const instruction *in) {
    static const int8_t of_floats[KERNEL_OP_COUNT] = {
        [K_ADD] = 4,   [K_SUB] = 4,   [K_MUL] = 4,  [K_FMA] = 4,   [K_MIN] = 4,  [K_MAX] = 4, [K_DIV] = 13,
        [K_SQRT] = 15, [K_FLOOR] = 6, [K_CEIL] = 6, [K_TRUNC] = 6, [K_RINT] = 6, [K_CAST] = 4};
    return dtype_is(in->dtype, KIND_FLOAT) ? MAX(of_floats[in->op], 1) : 1;
}

static bool has_known_trips(const kernel *k, const instruction *loop) {
    return k->instructions[loop->operands[0]].op == K_CONSTANT;
}

static double trips_of(const kernel *k, const instruction *loop) {
    return has_known_trips(k, loop) ? (double)k->instructions[loop->operands[0]].immediate : ASSUMED_TRIPS;
}

typedef struct loop_timing {
    kvalue start;
    double trips; /* of its body, in all */
    int recurrence;
} loop_timing;

/* The cycles that one group must wait, over the cycles that it keeps the CPU busy. Straight-line code waits
 * for its longest chain, and each step of a loop for the longest chain from a variable to a variable. */
static double latency_ratio(const kernel *k) {
    int *chains = NEW(scratch(), int, k->count),
        longest = 0; /* in a loop, 0 unless it starts at a variable */
    LIST(loop_timing) loops = {0};
    PUSH(scratch(), &loops, (loop_timing){.trips = 1});
    double waiting = 0, busy = 1;
    for (kvalue v = 0; v < k->count; v++) {
        const instruction *in = &k->instructions[v];
        loop_timing *loop = &loops.items[loops.count - 1];
        if (in->op == K_LOOP) {
            double trips = loop->trips * trips_of(k, in);
            PUSH(scratch(), &loops, (loop_timing){v, trips, 0});
        } else if (in->op == K_END) {
            waiting += loop->trips * loop->recurrence;
            loops.count--;
        } else if (is_vector(k, in) && is_statement(in)) {
            for (int i = 0; i < kernel_ops[in->op].operand_count; i++)
                if (in->operands[i] >= loop->start) chains[v] = MAX(chains[v], chains[in->operands[i]]);
            if (chains[v] || loops.count == 1 || in->op == K_GET) chains[v] += latency_of(in);
            if (in->op == K_SET) loop->recurrence = MAX(loop->recurrence, chains[v] - 2);
            if (loops.count == 1) longest = MAX(longest, chains[v]);
            if (in->op != K_GET && in->op != K_SET) busy += loop->trips / 2;
        }
    }
    return (waiting + longest) / busy;
}

static int choose_groups(const kernel *k, const layout *l) {
    int64_t weight = 0;
    for (kvalue v = 0; v < k->count; v++) weight += weight_of(&k->instructions[v]);
    double ratio = k->single ? 0 : latency_ratio(k);
    int groups = 1;
    while (groups < MOST_GROUPS && ratio > 0.9 * groups * groups &&
           2 * groups * weight <= INTERLEAVED_WEIGHT && 2 * groups * l->group_bytes <= INTERLEAVED_BYTES)
        groups *= 2;
    return groups;
}

/* What is uniform and outside every loop depends on nothing that varies, so it can go first. */
static void order_statements(const kernel *k, layout *l) {
    l->order = NEW(scratch(), kvalue, k->count);
    for (int pass = 0; pass < 2; pass++) {
        l->hoisted = l->count;
        for (kvalue v = 0, depth = 0; v < k->count; v++) {
            const instruction *in = &k->instructions[v];
            depth += in->op == K_LOOP;
            bool once = k->single || (depth == 0 && !is_vector(k, in));
            depth -= in->op == K_END;
            if (is_statement(in) && once == (pass == 0)) l->order[l->count++] = v;
        }
    }
}

/* A piece is a run of statements and whole short loops. `ends` gives each loop's last position. */
static void cut_pieces(const kernel *k, layout *l, const int *ends) {
    int64_t *before = NEW(scratch(), int64_t, l->count + 1);
    for (int at = 0; at < l->count; at++) {
        const instruction *in = &k->instructions[l->order[at]];
        before[at + 1] = before[at] + weight_of(in) * (is_vector(k, in) ? l->groups : 1);
    }
    if (before[l->count] <= MAX(PIECE_WEIGHT, l->groups > 1 ? INTERLEAVED_WEIGHT : 0)) return;
    int piece = ROOT_PIECE, start = -1; /* of the open piece, if there is one */
    for (int at = 0; at < l->count;) {
        kernel_op op = k->instructions[l->order[at]].op;
        int next = op == K_LOOP ? ends[l->order[at]] + 1 : at + 1;
        if (op == K_END || before[next] - before[at] > PIECE_WEIGHT) {
            start = -1, at++;
            continue;
        }
        if (start < 0 || at == l->hoisted || before[next] - before[start] > PIECE_WEIGHT) piece++, start = at;
        for (; at < next; at++) l->placements[l->order[at]].piece = piece;
    }
}

/* The last position at which each value that crosses pieces is needed; 0 for the others. A value that a loop
 * uses but does not make lasts as long as the loop. */
static int *last_crossings(const kernel *k, const layout *l, const int *ends) {
    int *last = NEW(scratch(), int, k->count);
    LIST(kvalue) loops = {0};
    for (int at = 0; at < l->count; at++) {
        kvalue v = l->order[at];
        const instruction *in = &k->instructions[v];
        for (int i = 0; i < kernel_ops[in->op].operand_count; i++) {
            kvalue used = in->operands[i];
            if (!is_statement(&k->instructions[used]) || l->placements[used].piece == l->placements[v].piece)
                continue;
            int until = at;
            for (int j = loops.count - 1; j >= 0 && loops.items[j] > used; j--) until = ends[loops.items[j]];
            last[used] = MAX(last[used], until);
        }
        if (in->op == K_LOOP) PUSH(scratch(), &loops, v);
        if (in->op == K_END) loops.count--;
    }
    return last;
}

/* Vectors reuse slots, which keeps them in cache. Scalars are too small to be worth it, and come last. */
static void assign_slots(const kernel *k, layout *l, const int *last) {
    typedef LIST(int64_t) slot_list;
    slot_list spare = {0}, *freed = NEW(scratch(), slot_list, l->count);
    for (int at = 0; at < l->count; at++) {
        kvalue v = l->order[at];
        if (last[v] && is_vector(k, &k->instructions[v])) {
            if (!spare.count) {
                PUSH(scratch(), &spare, l->scratch_bytes);
                l->scratch_bytes += l->groups * l->width * l->widest;
            }
            l->placements[v].slot = spare.items[--spare.count];
            PUSH(scratch(), &freed[last[v]], l->placements[v].slot);
        }
        for (int i = 0; i < freed[at].count; i++) PUSH(scratch(), &spare, freed[at].items[i]);
    }
    for (kvalue v = 0; v < k->count; v++)
        if (last[v] && !is_vector(k, &k->instructions[v])) {
            l->placements[v].slot = l->scratch_bytes;
            l->scratch_bytes += (int64_t)sizeof(scalar);
        }
}

static void find_streams(const kernel *k, layout *l) {
    for (kvalue v = 0; v < k->count && l->stream_count < MOST_STREAMS; v++) {
        const instruction *in = &k->instructions[v];
        if (in->op != K_FILL && in->op != K_DRAIN) continue;
        const port *p = &k->ports[in->immediate];
        int64_t length = (int64_t)k->instructions[in->operands[0]].immediate;
        if (p->stride_parameter >= 0 || p->stride <= 0 || p->stride > 2 * length) continue;
        int64_t sample_bytes = p->stride * dtype_size(p->dtype),
                step_bytes = sample_bytes * l->width * l->groups;
        if (sample_bytes <= LONGEST_PREFETCHED && step_bytes >= 4 * CACHE_LINE)
            l->streams[l->stream_count++] = (stream){v, step_bytes};
    }
}

/* A loop of unknown length is given no time, since its share could not be divided among its trips. */
static void time_statements(const kernel *k, layout *l) {
    LIST(double) repeats = {0};
    PUSH(scratch(), &repeats, 1);
    placement *outermost = NULL;
    double now = 0;
    for (int at = l->hoisted; at < l->count; at++) {
        const instruction *in = &k->instructions[l->order[at]];
        if (repeats.count == 1) outermost = &l->placements[l->order[at]], outermost->from = now;
        if (in->op == K_LOOP) {
            double trips = has_known_trips(k, in) ? repeats.items[repeats.count - 1] * trips_of(k, in) : 0;
            PUSH(scratch(), &repeats, MIN(trips, (double)INT32_MAX));
        }
        outermost->until = now += repeats.items[repeats.count - 1];
        repeats.count -= in->op == K_END;
    }
    for (kvalue v = 0; v < k->count && now > 0; v++)
        l->placements[v].from /= now, l->placements[v].until /= now;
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

layout lay_out(const kernel *k, const target *cpu) {
    layout l = {.widest = 1, .placements = NEW(scratch(), placement, k->count)};
    for (kvalue v = 0; v < k->count; v++) {
        if (is_vector(k, &k->instructions[v])) l.widest = MAX(l.widest, dtype_size(k->instructions[v].dtype));
        l.placements[v] = (placement){.piece = ROOT_PIECE, .slot = NO_SLOT};
    }
    l.mask_size = choose_mask_size(k, l.widest);
    l.width = k->single ? 1 : MIN(cpu->vector_bytes / l.widest, LANE_BLOCK);
    l.group_bytes = (k->scratch_bytes + 7) / 8 * 8 * l.width;
    l.groups = choose_groups(k, &l);
    l.scratch_bytes = l.groups * l.group_bytes;
    order_statements(k, &l);

    int *ends = NEW(scratch(), int, k->count);
    for (int at = 0; at < l.count; at++)
        if (k->instructions[l.order[at]].op == K_END) ends[k->instructions[l.order[at]].operands[0]] = at;
    cut_pieces(k, &l, ends);
    assign_slots(k, &l, last_crossings(k, &l, ends));
    find_streams(k, &l);
    if (l.stream_count) time_statements(k, &l);
    return l;
}
