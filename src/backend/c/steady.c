/* The steady loop of a short kernel that reduces over lanes. Such a kernel would wait on its partial results'
 * way through memory, so its whole steps run first, with those in C variables. The additions and their order
 * are the same, and the ordinary loop then takes the lanes that are left. */
#include "backend/c/emitter.h"

enum { MOST_HELD_VECTORS = 12, HEAVIEST_STEP = 200, BYTES_AHEAD = 4096 };

static int held_vectors(const layout *l) { return PARTIALS / l->width; }

static int repeats_of(const layout *l) { return MAX(1, held_vectors(l) / l->groups); }

/* Each ACCUMULATE must be alone at its place. */
static bool can_hold(const kernel *k, const layout *l) {
    if (k->by_rows || l->halved || l->toll || l->stream_count || l->width > PARTIALS) return false;
    if (repeats_of(l) * l->groups % held_vectors(l)) return false;
    bool *is_reduced = NEW(scratch(), bool, k->port_count);
    int weight = 0, held = 0;
    for (int at = l->hoisted; at < l->count; at++) {
        kvalue v = l->order[at];
        const instruction *in = &k->instructions[v];
        if (opens_block(in->op) || l->placements[v].piece != ROOT_PIECE) return false;
        weight += weight_of(k, l, v) * l->groups * repeats_of(l);
        if (in->op != K_ACCUMULATE) continue;
        if (k->instructions[in->operands[0]].op != K_CONSTANT || is_reduced[in->immediate] ||
            !is_vector(k, in))
            return false;
        is_reduced[in->immediate] = true;
        held += held_vectors(l);
    }
    return held && held <= MOST_HELD_VECTORS && weight <= HEAVIEST_STEP;
}

const char *held_partials(const emitter *e, kvalue v) {
    return format("held%d_%d", v, (e->repeat * e->l->groups + e->group) % held_vectors(e->l));
}

static void move_partials(emitter *e, bool inwards) {
    for (int at = e->l->hoisted; at < e->l->count; at++) {
        kvalue v = e->l->order[at];
        if (e->instructions[v].op != K_ACCUMULATE) continue;
        const char *type = type_name(e->s, stored(type_of(e, v)));
        for (e->group = 0; e->group < held_vectors(e->l); e->group++)
            line(e, inwards ? format("%s %s = %s;", type, held_partials(e, v), stored_partials(e, v))
                            : format("%s = %s;", stored_partials(e, v), held_partials(e, v)));
    }
    e->group = 0;
}

/* A port outlasts its loads if they fold away, and then has no C variable. */
static bool is_loaded(const kernel *k, int port_index) {
    for (const instruction *in = k->instructions; in < k->instructions + k->count; in++)
        if (in->op == K_LOAD && (int)in->immediate == port_index) return true;
    return false;
}

/* With several instructions for each vector, the CPU alone has too few lines on their way from memory. */
static void prefetch_inputs(emitter *e, int lanes) {
    for (int i = 0; i < e->k->port_count; i++) {
        port p = e->k->ports[i];
        if (p.stride != 1 || p.stride_parameter >= 0 || p.role != PORT_IN || !is_loaded(e->k, i)) continue;
        for (int at = 0; at < lanes * dtype_size(p.dtype); at += CACHE_LINE)
            line(e,
                 format("__builtin_prefetch((const char *)(p%d + lane) + %d, 0, 2);", i, BYTES_AHEAD + at));
    }
}

void emit_steady_loop(emitter *e) {
    const layout *l = e->l;
    if (!can_hold(e->k, l)) return;
    int step = l->width * l->groups;
    move_partials(e, true);
    open_braces(e, format("while (end - lane >= %d) {", step * repeats_of(l)));
    line(e, format("const i64 live = %d;", step));
    prefetch_inputs(e, step * repeats_of(l));
    e->holds_partials = true;
    for (e->repeat = 0; e->repeat < repeats_of(l); e->repeat++) {
        open_braces(e, "{");
        for (int at = l->hoisted; at < l->count; at++) emit_statement(e, l->order[at]);
        close_braces(e);
        line(e, format("lane += %d;", step));
    }
    e->holds_partials = false;
    e->repeat = 0;
    close_braces(e);
    move_partials(e, false);
}
