/* A pool's expressions at other sizes: by substitution, or by a precomputed program. */
#include "expr/listing.h"

expr expr_substitute(expr e, const expr *values) {
    if (!e.node) return e;
    if (e.node->op == EXPR_SYMBOL) return values[expr_symbol_index(e)];
    listing l = {.memory = scratch()};
    int result = listing_add(&l, e);
    expr *room = NEW(scratch(), expr, l.leaves.count + l.steps.count) + l.leaves.count;
    for (int i = 0; i < l.leaves.count; i++) {
        expr given = l.leaves.items[i];
        room[leaf_slot(i)] = given.node ? values[expr_symbol_index(given)] : given;
    }
    for (int i = 0; i < l.steps.count; i++) {
        const step *s = &l.steps.items[i];
        room[i] = expr_apply(s->what.op, room[s->left], room[s->right]);
    }
    return room[result];
}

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
