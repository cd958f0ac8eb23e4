/* Evaluating expressions at other sizes: by substitution, or by a precomputed list of instructions. */
#include "expr/node.h"

/* The nodes that some expressions need, operands first. It leaves no mark on their pool. */
typedef struct schedule {
    LIST(const expr_node *) nodes, pending;
    table index;
} schedule;

static int position(const schedule *s, const expr_node *n) {
    TABLE_EACH (i, &s->index, n->hash) {
        if (s->nodes.items[i] == n) return i;
    }
    return -1;
}

static bool is_missing(const schedule *s, expr e) { return e.node && position(s, e.node) < 0; }

static void schedule_add(schedule *s, expr e) {
    if (is_missing(s, e)) PUSH(scratch(), &s->pending, e.node);
    while (s->pending.count) {
        const expr_node *n = s->pending.items[s->pending.count - 1];
        if (is_missing(s, n->left)) {
            PUSH(scratch(), &s->pending, n->left.node);
        } else if (is_missing(s, n->right)) {
            PUSH(scratch(), &s->pending, n->right.node);
        } else {
            table_add(scratch(), &s->index, n->hash, s->nodes.count);
            PUSH(scratch(), &s->nodes, n);
            s->pending.count--;
        }
    }
}

expr expr_substitute(expr e, const expr *values) {
    if (!e.node) return e;
    if (e.node->op == EXPR_SYMBOL) return values[expr_symbol_index(e)];
    schedule s = {0};
    schedule_add(&s, e);
    expr *results = NEW(scratch(), expr, s.nodes.count);
    for (int i = 0; i < s.nodes.count; i++) {
        const expr_node *n = s.nodes.items[i];
        expr a = n->left.node ? results[position(&s, n->left.node)] : n->left;
        expr b = n->right.node ? results[position(&s, n->right.node)] : n->right;
        results[i] = n->op == EXPR_SYMBOL ? values[a.value] : expr_apply(n->op, a, b);
    }
    return results[s.nodes.count - 1];
}

typedef struct operand {
    int step; /* whose result it is, or -1 for the constant */
    int64_t constant;
} operand;

typedef struct step {
    expr_op op;
    bool is_guard;
    operand left, right;
} step;

struct expr_program {
    int step_count, result_count;
    step *steps;
    operand *results;
};

static operand operand_of(const schedule *s, expr e) {
    return (operand){e.node ? position(s, e.node) : -1, e.value};
}

const expr_program *expr_precompute(arena *memory, const expr_pool *pool, const expr *exprs, int count) {
    schedule s = {0};
    for (int i = 0; i < expr_guard_count(pool); i++) schedule_add(&s, expr_guard_at(pool, i));
    for (int i = 0; i < count; i++) {
        ENSURE(!exprs[i].node || exprs[i].node->pool == pool);
        schedule_add(&s, exprs[i]);
    }
    expr_program *program = NEW(memory, expr_program, 1);
    program->step_count = s.nodes.count;
    program->result_count = count;
    program->steps = NEW(memory, step, s.nodes.count);
    program->results = NEW(memory, operand, count);
    for (int i = 0; i < s.nodes.count; i++) {
        const expr_node *n = s.nodes.items[i];
        program->steps[i] = (step){n->op, n->guarded, operand_of(&s, n->left), operand_of(&s, n->right)};
    }
    for (int i = 0; i < count; i++) program->results[i] = operand_of(&s, exprs[i]);
    return program;
}

int expr_program_room(const expr_program *program) { return program->result_count + program->step_count; }

static int64_t fetch(operand from, const int64_t *room) {
    return from.step < 0 ? from.constant : room[from.step];
}

bool expr_evaluate(const expr_program *program, const int64_t *symbols, int64_t *values) {
    int64_t *room = values + program->result_count;
    for (int i = 0; i < program->step_count; i++) {
        const step *s = &program->steps[i];
        if (s->op == EXPR_SYMBOL)
            room[i] = symbols[s->left.constant];
        else if (!expr_compute(s->op, fetch(s->left, room), fetch(s->right, room), &room[i]))
            return false;
        if (s->is_guard && room[i] != 1) return false;
    }
    for (int i = 0; i < program->result_count; i++) values[i] = fetch(program->results[i], room);
    return true;
}
