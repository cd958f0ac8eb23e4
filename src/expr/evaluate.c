/* A pool's expressions at other sizes, by substitution or by a precomputed program; and formulas as sizes. */
#include "expr/listing.h"

/* An expression for each slot, with the leaves as they are. */
static expr *room_for_sizes(const listing *l) {
    expr *room = NEW(scratch(), expr, l->leaves.count + l->steps.count) + l->leaves.count;
    for (int i = 0; i < l->leaves.count; i++) room[leaf_slot(i)] = l->leaves.items[i];
    return room;
}

expr expr_substitute(expr e, const expr *values) {
    if (!e.node) return e;
    if (e.node->op == EXPR_SYMBOL) return values[expr_symbol_index(e)];
    listing l = {.memory = scratch()};
    int result = listing_add(&l, e);
    expr *room = room_for_sizes(&l);
    for (int slot = -l.leaves.count; slot < 0; slot++)
        if (room[slot].node) room[slot] = values[expr_symbol_index(room[slot])];
    for (int i = 0; i < l.steps.count; i++) {
        const step *s = &l.steps.items[i];
        room[i] = expr_apply(s->what.op, room[s->left], room[s->right]);
    }
    return room[result];
}

/* Formulas as sizes */

static bool is_natural(expr e) { return expr_is(expr_le(expr_int(0), e), 1); }

static bool power_of_size(expr base, expr exponent, expr *result) {
    if (exponent.node || exponent.value < 0 || exponent.value >= 64) return false;
    *result = expr_int(1);
    for (int64_t i = 0; i < exponent.value; i++) *result = expr_mul(*result, base);
    return true;
}

static bool step_on_sizes(action what, expr a, expr b, expr *result) {
    const expr zero = expr_int(0);
    bool logical = what.dtype == LW_BOOL;
    if (action_has_doubles(what)) return false;
    if (expr_operations[what.op].bound) return *result = expr_apply(what.op, a, b), true;
    switch (what.op) {
    case EXPR_CAST: return *result = a, true;
    case EXPR_NEG: return *result = expr_sub(zero, a), true;
    case EXPR_ABS: return *result = expr_max(a, expr_sub(zero, a)), true;
    case EXPR_GT: return *result = expr_lt(b, a), true;
    case EXPR_GE: return *result = expr_le(b, a), true;
    case EXPR_NE: return *result = expr_eq(expr_eq(a, b), zero), true;
    case EXPR_LOGICAL_NOT: return *result = expr_eq(a, zero), true;
    case EXPR_AND: return *result = expr_min(a, b), logical;
    case EXPR_OR: return *result = expr_max(a, b), logical;
    case EXPR_XOR: return *result = expr_eq(expr_eq(a, b), zero), logical;
    case EXPR_TRUNCATED_DIV: return is_natural(a) && is_natural(b) && (*result = expr_floor_div(a, b), true);
    case EXPR_TRUNCATED_MOD: return is_natural(a) && is_natural(b) && (*result = expr_mod(a, b), true);
    case EXPR_POW: return power_of_size(a, b, result);
    default: return false;
    }
}

bool formula_to_size(formula f, expr *size) {
    if (f.dtype == LW_F64) return false;
    if (!f.e.node || f.e.node->pool) return *size = f.e, true;
    listing l = {.memory = scratch(), .stops_at_pools = true};
    int result = listing_add(&l, f.e);
    const expr_pool *pool = NULL;
    for (int i = 0; i < l.leaves.count; i++) {
        const expr_node *leaf = l.leaves.items[i].node;
        if (leaf && (!leaf->pool || (pool && leaf->pool != pool))) return false;
        if (leaf) pool = leaf->pool;
    }
    /* A side of a where may have no value at the traced sizes, so nothing is built before it is known. */
    for (int i = 0; i < l.steps.count; i++)
        if (l.steps.items[i].what.op == EXPR_WHERE || l.steps.items[i].what.op == EXPR_CALL) return false;
    expr *room = room_for_sizes(&l);
    for (int i = 0; i < l.steps.count; i++) {
        const step *s = &l.steps.items[i];
        if (!step_on_sizes(s->what, room[s->left], room[s->right], &room[i])) return false;
    }
    *size = room[result];
    return true;
}

/* Programs */

typedef struct leaf {
    int symbol; /* or -1 for the constant */
    int64_t constant;
} leaf;

struct expr_program {
    int leaf_count, step_count, guard_count, result_count;
    leaf *leaves;
    const step *steps;
    int *guards, *results; /* slots */
};

const expr_program *expr_precompute(arena *memory, const expr_pool *pool, const expr *exprs, int count) {
    listing l = {.memory = scratch()};
    expr_program *program = NEW(memory, expr_program, 1);
    program->guard_count = expr_guard_count(pool);
    program->guards = NEW(memory, int, program->guard_count);
    for (int i = 0; i < program->guard_count; i++)
        program->guards[i] = listing_add(&l, expr_guard_at(pool, i));
    program->result_count = count;
    program->results = NEW(memory, int, count);
    for (int i = 0; i < count; i++) {
        ENSURE(!exprs[i].node || exprs[i].node->pool == pool);
        program->results[i] = listing_add(&l, exprs[i]);
    }
    program->leaf_count = l.leaves.count;
    program->leaves = NEW(memory, leaf, l.leaves.count);
    for (int i = 0; i < l.leaves.count; i++)
        program->leaves[i] = (leaf){expr_symbol_index(l.leaves.items[i]), l.leaves.items[i].value};
    program->step_count = l.steps.count;
    program->steps = COPY(memory, l.steps.items, l.steps.count);
    return program;
}

int expr_program_room(const expr_program *program) {
    return program->result_count + program->leaf_count + program->step_count;
}

bool expr_evaluate(const expr_program *program, const int64_t *symbols, int64_t *values) {
    int64_t *room = values + program->result_count + program->leaf_count;
    for (int i = 0; i < program->leaf_count; i++) {
        leaf from = program->leaves[i];
        room[leaf_slot(i)] = from.symbol < 0 ? from.constant : symbols[from.symbol];
    }
    if (steps_run(program->steps, program->step_count, NULL, room) < program->step_count) return false;
    for (int i = 0; i < program->guard_count; i++)
        if (room[program->guards[i]] != 1) return false;
    for (int i = 0; i < program->result_count; i++) values[i] = room[program->results[i]];
    return true;
}
