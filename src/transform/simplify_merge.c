/* Merging loops and branches that repeat one another, as the forward pass that reverse mode runs again does.
 *
 * Control nodes with as many others before them cannot depend on one another, so a graph is copied level by
 * level. Within a level, those of one course that seem to compute a value in common become one node. Its
 * carries are numbered optimistically: those that seem equal are given one input, and are proved equal if the
 * body then gives them one next value. Hashes only make the guesses. */
#include "base/sets.h"
#include "transform/bodies.h"
#include "transform/simplify_passes.h"

/* A wrong guess builds the body again, with the loops in it, so both of these bound an exponent. */
enum { MOST_GUESSES = 3, MOST_GUESSED_NESTING = 4 };
enum { MOST_HASHED_STEPS = 32 };

typedef struct member {
    const node_data *n;
    node *operands, *results;
    uint64_t *hashes; /* of the operands; a carry's stands for its values in the first few steps */
    uint64_t test_hash;
    node *inputs, **outputs; /* of its bodies, in a draft */
} member;

typedef struct group {
    builder *b;
    LIST(member *) members;
} group;

static void start_hashes(member *m) {
    for (int i = 0; i < m->n->operand_count; i++) {
        role given = operand_role(m->n, i);
        m->hashes[i] = hash_mix(hash_mix(0, given), given == ROLE_COURSE ? 0 : (uint64_t)m->operands[i]);
    }
}

/* A result is hashed by its dtype alone, since the node that gives it may be merged too. */
static const uint64_t *hash_body(const graph *body, const uint64_t *inputs) {
    uint64_t *hashes = NEW(scratch(), uint64_t, body->node_count);
    for (node i = 0; i < body->node_count; i++) {
        const node_data *n = &body->nodes[i];
        uint64_t hash = hash_mix(hash_mix(0, n->op), n->type.dtype);
        if (n->op != OP_result && !is_compound(n->op)) {
            for (int k = 0; k < n->operand_count; k++) hash = hash_mix(hash, hashes[n->operands[k]]);
            for (int k = 0; k < n->parameter_count; k++) hash = hash_mix(hash, expr_hash(n->parameters[k]));
            if (n->data_size) hash = hash_bytes(hash, n->data, n->data_size);
        }
        hashes[i] = i < body->input_count ? inputs[i] : hash;
    }
    return hashes;
}

static uint64_t *carry_hash(const member *m, int carry) { return &m->hashes[carried_operand(m->n, carry)]; }

static void hash_one_step(member *m) {
    if (!carry_count(m->n)) return;
    const graph *test = m->n->bodies[0], *step = m->n->bodies[first_giving(m->n->op)];
    if (m->n->op == OP_while) m->test_hash = hash_body(test, m->hashes)[test->outputs[0]];
    const uint64_t *hashes = hash_body(step, m->hashes);
    for (int i = 0; i < carry_count(m->n); i++)
        *carry_hash(m, i) = hash_mix(*carry_hash(m, i), hashes[step->outputs[i]]);
}

/* For each carry of each member in turn, the first that has its hash and its start. Gives how many repeat. */
static int guess_equal_carries(const group *all, int *firsts) {
    table seen = {0};
    LIST(node) starts = {0};
    int repeats = 0;
    for (int k = 0; k < all->members.count; k++) {
        const member *m = all->members.items[k];
        for (int i = 0; i < carry_count(m->n); i++) {
            int at = starts.count;
            PUSH(scratch(), &starts, m->operands[carried_operand(m->n, i)]);
            firsts[at] = at;
            TABLE_EACH (other, &seen, *carry_hash(m, i)) {
                if (starts.items[other] == starts.items[at]) firsts[at] = other;
            }
            if (firsts[at] == at) table_add(scratch(), &seen, *carry_hash(m, i), at);
            repeats += firsts[at] != at;
        }
    }
    return repeats;
}

/* Hashes more steps, until that tells no more carries apart. */
static int settle_guess(const group *all, int *firsts) {
    int repeats = guess_equal_carries(all, firsts);
    for (int step = 0, before = 0; step < MOST_HASHED_STEPS && repeats && repeats != before; step++) {
        for (int k = 0; k < all->members.count; k++) hash_one_step(all->members.items[k]);
        before = repeats;
        repeats = guess_equal_carries(all, firsts);
    }
    return repeats;
}

/* Body k of all the members as one graph, so that the control nodes in them meet. */
static void build_joint_body(const group *all, draft *d, int body, const node *inlets) {
    LIST(node) roots = {0};
    bool nested = false;
    for (int k = 0; k < all->members.count; k++) {
        member *m = all->members.items[k];
        const graph *g = m->n->bodies[body];
        m->outputs[body] = build_body(d->inside, g, m->inputs);
        for (int i = 0; i < g->output_count; i++) PUSH(scratch(), &roots, m->outputs[body][i]);
        nested |= has_family(g, FAMILY_CONTROL);
    }
    if (!nested) return;
    node *merged = merge_repeats(d->inside, builder_finish(d->inside, roots.items, roots.count), inlets);
    for (int k = 0; k < all->members.count; k++) {
        all->members.items[k]->outputs[body] = merged;
        merged += all->members.items[k]->n->bodies[body]->output_count;
    }
}

/* `firsts` is NULL to guess nothing. */
static draft *draft_together(const group *all, const int *firsts) {
    const member *lead = all->members.items[0];
    draft *d = draft_of(all->b, lead->n, lead->operands);
    LIST(node) carries = {0};
    for (int k = 0; k < all->members.count; k++) {
        member *m = all->members.items[k];
        m->inputs = NEW(scratch(), node, m->n->operand_count);
        m->outputs = NEW(scratch(), node *, m->n->body_count);
        for (int i = first_argument(m->n); i < m->n->operand_count; i++) {
            bool carried = operand_role(m->n, i) == ROLE_CARRIED;
            bool repeated = carried && firsts && firsts[carries.count] < carries.count;
            node input =
                repeated ? carries.items[firsts[carries.count]] : draft_operand(d, m->n, i, m->operands[i]);
            if (carried) PUSH(scratch(), &carries, input);
            m->inputs[i - first_argument(m->n)] = input;
        }
    }
    node *inlets = NEW(scratch(), node, d->inlets.count);
    for (int i = 0; i < d->inlets.count; i++) inlets[i] = d->inlets.items[i].inner;
    for (int body = 0; body < lead->n->body_count; body++) build_joint_body(all, d, body, inlets);
    for (int k = 0; k < all->members.count; k++) {
        const member *m = all->members.items[k];
        for (int i = 0; i < m->n->result_count; i++)
            draft_result(d, m->n, i, m->inputs, m->outputs, &m->results[i]);
    }
    if (lead->n->op == OP_while) d->test = lead->outputs[WHILE_TEST][0];
    return d;
}

/* What it finds goes into the hashes, for the next guess. */
static bool guess_holds(const group *all, const draft *d) {
    bool holds = true;
    for (int k = 0; k < all->members.count; k++) {
        const member *m = all->members.items[k];
        holds &= m->n->op != OP_while || m->outputs[WHILE_TEST][0] == d->test;
        for (int i = 0; i < carry_count(m->n); i++) {
            node next = m->outputs[first_giving(m->n->op)][i];
            holds &= inlet_of(d, m->inputs[carried_operand(m->n, i)])->next == next;
            *carry_hash(m, i) = hash_mix(*carry_hash(m, i), (uint64_t)next);
        }
    }
    return holds;
}

static bool may_guess(const node_data *n) {
    for (int k = 0; k < n->body_count; k++)
        if (n->bodies[k]->nesting > MOST_GUESSED_NESTING) return false;
    return true;
}

static void build_alone(builder *b, member *m) {
    bool nested = false;
    for (int k = 0; k < m->n->body_count; k++) nested |= has_family(m->n->bodies[k], FAMILY_CONTROL);
    if (nested) {
        draft_close(draft_together(&(group){b, {&m, 1, 1}}, NULL));
        return;
    }
    node made = build_like(b, m->n, m->operands);
    for (int i = 0; i < m->n->result_count; i++) m->results[i] = build_result(b, made, i);
}

static void build_group(const group *all) {
    const node_data *lead = all->members.items[0]->n;
    int carries = 0;
    for (int k = 0; k < all->members.count; k++) carries += carry_count(all->members.items[k]->n);
    int *firsts = NEW(scratch(), int, carries);
    for (int guess = 0; guess < MOST_GUESSES && may_guess(lead) && settle_guess(all, firsts); guess++) {
        draft *d = draft_together(all, firsts);
        if (!guess_holds(all, d)) continue;
        draft_close(d);
        return;
    }
    if (all->members.count > 1 && lead->op != OP_while)
        draft_close(draft_together(all, NULL));
    else
        for (int k = 0; k < all->members.count; k++) build_alone(all->b, all->members.items[k]);
}

/* The control nodes of one level, and the sets of them that will be one node. */
typedef struct level {
    LIST(member) members;
    int *sets;
    table by_key;
} level;

static bool same_course(const member *a, const member *b) {
    control_kind x = kind_of(a->n), y = kind_of(b->n);
    return x.op == y.op && x.body_count == y.body_count && expr_same(x.length, y.length) &&
           x.reverse == y.reverse && a->test_hash == b->test_hash &&
           (!has_course(x.op) || a->operands[0] == b->operands[0]);
}

/* Joins a member to one that offered this key. If there is none, it may offer the key itself. */
static void join_by(level *l, int at, uint64_t key, bool offers) {
    const member *m = &l->members.items[at];
    key = hash_mix(key, has_course(m->n->op) ? (uint64_t)m->operands[0] : m->test_hash);
    TABLE_EACH (other, &l->by_key, key) {
        if (!same_course(m, &l->members.items[other])) continue;
        sets_join(l->sets, at, other);
        return;
    }
    if (offers) table_add(scratch(), &l->by_key, key, at);
}

/* Unrelated loops often count alike, so integers are no sign of a repeat. A scan that carries nothing is
 * known by its rows. */
static void find_sets(level *l) {
    l->sets = sets_new(l->members.count);
    for (int at = 0; at < l->members.count; at++) {
        const member *m = &l->members.items[at];
        if (m->n->op == OP_branch) join_by(l, at, 0, true);
        for (int i = 0; may_guess(m->n) && i < carry_count(m->n); i++)
            if (dtype_is(m->n->results[i].dtype, KIND_INEXACT)) join_by(l, at, *carry_hash(m, i), true);
    }
    for (int pass = 0; pass < 2; pass++)
        for (int at = 0; at < l->members.count; at++) {
            const member *m = &l->members.items[at];
            for (int i = 0; m->n->op == OP_scan && may_guess(m->n) && i < m->n->operand_count; i++)
                if (operand_role(m->n, i) == ROLE_SLICED) join_by(l, at, m->hashes[i], !carry_count(m->n));
        }
}

static void build_level(builder *b, level *l) {
    find_sets(l);
    group *groups = NEW(scratch(), group, l->members.count);
    for (int at = 0; at < l->members.count; at++) {
        group *set = &groups[sets_find(l->sets, at)];
        set->b = b;
        PUSH(scratch(), &set->members, &l->members.items[at]);
    }
    for (int at = 0; at < l->members.count; at++)
        if (groups[at].members.count) build_group(&groups[at]);
}

static member member_new(const node_data *n, const node *copies) {
    member m = {.n = n,
                .operands = operands_among(n, copies),
                .results = NEW(scratch(), node, n->result_count),
                .hashes = NEW(scratch(), uint64_t, n->operand_count)};
    start_hashes(&m);
    hash_one_step(&m);
    return m;
}

/* The nodes of level k, in order, are a list from firsts[k] through `nexts`. */
static int sort_by_level(const graph *g, node *firsts, node *nexts) {
    int *levels = NEW(scratch(), int, g->node_count), count = 0;
    for (node i = 0; i < g->node_count; i++) {
        for (int k = 0; k < g->nodes[i].operand_count; k++) {
            node operand = g->nodes[i].operands[k];
            levels[i] = MAX(levels[i], levels[operand] + is_control(g->nodes[operand].op));
        }
        count = MAX(count, levels[i] + 1);
        firsts[i] = NO_NODE;
    }
    for (node i = g->node_count - 1; i >= 0; i--) {
        nexts[i] = firsts[levels[i]];
        firsts[levels[i]] = i;
    }
    return count;
}

node *merge_repeats(builder *b, const graph *g, const node *inputs) {
    node *firsts = NEW(scratch(), node, g->node_count), *nexts = NEW(scratch(), node, g->node_count);
    node *copies = NEW(scratch(), node, g->node_count), **results = NEW(scratch(), node *, g->node_count);
    for (int k = 0, count = sort_by_level(g, firsts, nexts); k < count; k++) {
        level l = {0};
        for (node i = firsts[k]; i != NO_NODE; i = nexts[i]) {
            const node_data *n = &g->nodes[i];
            if (is_control(n->op)) {
                PUSH(scratch(), &l.members, member_new(n, copies));
                results[i] = l.members.items[l.members.count - 1].results;
            } else if (n->op == OP_result && results[n->operands[0]]) {
                copies[i] = results[n->operands[0]][result_index(n)];
            } else {
                copies[i] = i < g->input_count ? inputs[i] : build_copy(b, n, copies);
            }
        }
        build_level(b, &l);
    }
    return outputs_among(g, copies);
}
