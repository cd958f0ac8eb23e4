/* Random nests of loops, branches and windows, in which values alias freely, against a plain evaluator. The
 * numbers are integers that wrap, so every result is exact. */
#include "graph/control.h"
#include "transform/running.h"

enum { ROWS = 3, MOST = 64, NARROW = 4, WIDE = 1 << 13 };

/* The evaluator */

static uint64_t *numbers(const array *a) { return array_data(a); }

static array *blank(type t) {
    int64_t shape[2] = {0};
    for (int axis = 0; axis < t.rank; axis++) shape[axis] = t.shape[axis].value;
    return array_new(LW_I64, false, t.rank, shape);
}

static array *filled(type t, const void *elements) {
    array *a = blank(t);
    memcpy(numbers(a), elements, (size_t)a->size * sizeof(int64_t));
    return a;
}

static int64_t clamped(const array *a, int64_t most) { return MAX(0, MIN((int64_t)*numbers(a), most)); }

static array **evaluate(const graph *g, array *const *inputs);

static array **evaluate_scan(const node_data *n, array **operands) {
    scan_form form = scan_form_of(n);
    const graph *body = n->bodies[0];
    array **results = NEW(scratch(), array *, n->result_count),
          **inputs = COPY(scratch(), operands, n->operand_count);
    for (int i = form.carries; i < n->result_count; i++) results[i] = blank(n->results[i]);
    for (int64_t step = 0, count = clamped(operands[0], ROWS); step < count; step++) {
        int64_t row = form.reverse ? count - 1 - step : step;
        inputs[0] = filled(body->nodes[0].type, &row);
        for (int i = first_row(form); i < n->operand_count; i++)
            inputs[i] = filled(body->nodes[i].type, numbers(operands[i]) + row * operands[i]->size / ROWS);
        array **made = evaluate(body, inputs);
        for (int i = 0; i < form.carries; i++) inputs[first_carry(form) + i] = made[i];
        for (int i = form.carries; i < n->result_count; i++)
            memcpy(numbers(results[i]) + row * made[i]->size, numbers(made[i]), (size_t)made[i]->size * 8);
    }
    for (int i = 0; i < form.carries; i++) results[i] = inputs[first_carry(form) + i];
    return results;
}

static array **evaluate_compound(const node_data *n, array **operands) {
    if (n->op == OP_scan) return evaluate_scan(n, operands);
    if (n->op == OP_checkpoint) return evaluate(n->bodies[0], operands);
    if (n->op == OP_branch) return evaluate(n->bodies[clamped(operands[0], n->body_count - 1)], operands + 1);
    while (*numbers(*evaluate(n->bodies[WHILE_TEST], operands))) {
        array **made = evaluate(n->bodies[WHILE_STEP], operands);
        for (int i = 0; i < n->result_count; i++) operands[while_shared(n) + i] = made[i];
    }
    return operands + while_shared(n);
}

static array *evaluate_window(const node_data *n, array *const *operands) {
    bool reads = n->op == OP_dynamic_slice;
    array *result = reads ? blank(n->type) : filled(n->type, numbers(operands[0]));
    const array *whole = reads ? operands[0] : result, *window = reads ? result : operands[1];
    int64_t height = whole->rank == 2 ? window->shape[0] : 1, width = window->size / height;
    int64_t stride = whole->shape[whole->rank - 1],
            start = clamped(operands[n->operand_count - 1], stride - width);
    if (whole->rank == 2) start += stride * clamped(operands[n->operand_count - 2], whole->shape[0] - height);
    for (int64_t i = 0; i < window->size; i++) {
        uint64_t *far = numbers(whole) + start + i / width * stride + i % width, *near = numbers(window) + i;
        if (reads)
            *near = *far;
        else
            *far = *near + (n->op == OP_dynamic_add ? *far : 0);
    }
    return result;
}

/* What a window at a constant position folds into. */
static array *evaluate_slice(const node_data *n, array *whole) {
    array *operands[3] = {whole};
    for (int axis = 0; axis < whole->rank; axis++)
        operands[1 + axis] = filled((type){.dtype = LW_I64}, &n->parameters[(ptrdiff_t)2 * axis].value);
    return evaluate_window(&(node_data){OP_dynamic_slice, n->type, .operand_count = 1 + whole->rank},
                           operands);
}

static array *evaluate_plain(const node_data *n, array *const *operands) {
    if (n->op == OP_constant) return filled(n->type, n->data);
    if (n->op == OP_size) return filled(n->type, &n->parameters[0].value);
    if (n->op == OP_slice) return evaluate_slice(n, operands[0]);
    if (primitives[n->op].family == FAMILY_INDEX) return evaluate_window(n, operands);
    array *result = blank(n->type);
    const uint64_t *x = numbers(operands[0]), *y = numbers(operands[n->operand_count - 1]);
    for (int64_t i = 0; i < result->size; i++) {
        uint64_t *out = &numbers(result)[i];
        switch (n->op) {
        case OP_add: *out = x[i] + y[i]; break;
        case OP_mul: *out = x[i] * y[i]; break;
        case OP_xor: *out = x[i] ^ y[i]; break;
        case OP_and: *out = x[i] & y[i]; break;
        case OP_lt: *out = (int64_t)x[i] < (int64_t)y[i]; break;
        case OP_reduce_sum:
            *out = 0;
            for (int64_t k = 0; k < operands[0]->size; k++) *out += x[k];
            break;
        case OP_broadcast:
        case OP_reshape: *out = x[i % operands[0]->size]; break;
        default: fail(LW_ERROR_INTERNAL, "no rule for %s", primitives[n->op].name);
        }
    }
    return result;
}

static array **evaluate(const graph *g, array *const *inputs) {
    array ***values = NEW(scratch(), array **, g->node_count),
          **outputs = NEW(scratch(), array *, g->output_count);
    for (node i = 0; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        array **operands = NEW(scratch(), array *, n->operand_count + 1);
        for (int k = 0; k < n->operand_count; k++) operands[k] = *values[n->operands[k]];
        values[i] = operands;
        if (is_compound(n->op))
            values[i] = evaluate_compound(n, operands);
        else if (n->op == OP_result)
            values[i] = values[n->operands[0]] + n->parameters[0].value;
        else
            *operands = n->op == OP_input ? inputs[i] : evaluate_plain(n, operands);
    }
    for (int i = 0; i < g->output_count; i++) outputs[i] = *values[g->outputs[i]];
    return outputs;
}

/* The generator. A value's rank says its shape: (), (width) or (ROWS, width). */

typedef struct scene {
    uint64_t *seed;
    int64_t width;
    int depth;
    builder *b;
    int count;
    node values[MOST];
} scene;

typedef struct ranks {
    int count, items[MOST];
} ranks;

static int roll(const scene *s, int limit) { return random_below(s->seed, limit); }

static type type_at(const scene *s, int rank) {
    const expr shape[] = {N(ROWS), N(s->width)};
    return (type){LW_I64, false, rank, COPY(scratch(), shape + 2 - rank, rank)};
}

static node number(const scene *s, int64_t value) { return build_scalar(s->b, LW_I64, false, (scalar)value); }

static void keep(scene *s, node value) { s->values[s->count++] = value; }

/* Recent values are likelier, so that chains form. */
static node pick(const scene *s, int rank) {
    for (int turn = 0; turn < 4 * s->count; turn++) {
        node found = s->values[s->count - 1 - turn % s->count];
        if (type_of(s->b, found).rank == rank && roll(s, 2)) return found;
    }
    return build_full(s->b, type_at(s, rank), roll(s, 5));
}

static node small_number(const scene *s) {
    node bits = build_binary(s->b, OP_and, pick(s, 0), number(s, 7));
    return roll(s, 5) ? build_binary(s->b, OP_add, bits, number(s, -2)) : number(s, roll(s, 3));
}

static ranks with_more(const scene *s, ranks known, int count, int limit) {
    for (int i = 0; i < count; i++) known.items[known.count++] = roll(s, 2) ? 1 : roll(s, limit);
    return known;
}

static ranks joined(ranks first, ranks second) {
    for (int i = 0; i < second.count; i++) first.items[first.count++] = second.items[i];
    return first;
}

static node *pick_all(const scene *s, ranks wanted) {
    node *found = NEW(scratch(), node, wanted.count);
    for (int i = 0; i < wanted.count; i++) found[i] = pick(s, wanted.items[i]);
    return found;
}

static scene scene_within(const scene *outer, ranks inputs) {
    scene s = {outer->seed, outer->width, outer->depth + 1, builder_new(), 0, {0}};
    for (int i = 0; i < inputs.count; i++) keep(&s, build_input(s.b, type_at(&s, inputs.items[i])));
    return s;
}

static void add_work(scene *s);

static const graph *random_graph(const scene *outer, ranks inputs, ranks outputs) {
    scene s = scene_within(outer, inputs);
    add_work(&s);
    return builder_close(s.b, pick_all(&s, outputs), outputs.count);
}

static node random_scan(const scene *s) {
    ranks shared = with_more(s, (ranks){1, {0}}, roll(s, 3), 3),
          carried = with_more(s, (ranks){0}, roll(s, 4), 3);
    bool full = roll(s, 3);
    int rows = roll(s, 2);
    ranks inputs = joined(joined(shared, carried), (ranks){rows, {1}});
    const graph *body = random_graph(s, inputs, joined(carried, (ranks){full ? roll(s, 3) : 0, {1, 1}}));
    inputs.items[inputs.count - 1] += rows;
    node *operands = pick_all(s, inputs);
    operands[0] = full ? number(s, ROWS) : small_number(s);
    return build_scan(s->b, (scan_form){N(ROWS), roll(s, 2), shared.count - 1, carried.count}, body,
                      operands);
}

static node random_while(const scene *s) {
    ranks shared = with_more(s, (ranks){0}, roll(s, 2), 3),
          carried = with_more(s, (ranks){1, {0}}, 1 + roll(s, 3), 3);
    ranks inputs = joined(shared, carried);
    scene test = scene_within(s, inputs), step = scene_within(s, inputs);
    node more = build_binary(test.b, OP_lt, shared.count, number(&test, 3));
    add_work(&step);
    node *next = pick_all(&step, carried), *operands = pick_all(s, inputs);
    next[0] = build_binary(step.b, OP_add, shared.count, number(&step, 1));
    operands[shared.count] = small_number(s);
    return build_while(s->b, finish(test.b, more), builder_close(step.b, next, carried.count), operands);
}

static node random_call(const scene *s, bool branches) {
    ranks inputs = with_more(s, (ranks){0}, 1 + roll(s, 3), 3);
    ranks outputs = with_more(s, roll(s, 2) ? inputs : (ranks){0}, 1, 3);
    if (!branches) return build_checkpoint(s->b, random_graph(s, inputs, outputs), pick_all(s, inputs), true);
    const graph *bodies[3];
    int count = 2 + roll(s, 2);
    for (int k = 0; k < count; k++) bodies[k] = random_graph(s, inputs, outputs);
    node *operands = pick_all(s, joined((ranks){1, {0}}, inputs));
    operands[0] = small_number(s);
    return build_branch(s->b, bodies, count, operands);
}

/* Moves a window from one array to another. */
static node random_windows(const scene *s) {
    int rank = 1 + roll(s, 2);
    expr shape[2];
    node from[2], to[2];
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = roll(s, 4) ? N(1 + roll(s, 2)) : type_at(s, rank).shape[axis];
        from[axis] = small_number(s);
        to[axis] = small_number(s);
    }
    node window = build_dynamic_slice(s->b, pick(s, rank), from, shape), whole = pick(s, rank);
    return build_dynamic_update(s->b, roll(s, 2) ? OP_dynamic_set : OP_dynamic_add, whole, window, to);
}

static node random_arithmetic(const scene *s) {
    static const primitive operations[] = {OP_add, OP_mul, OP_xor};
    int rank = roll(s, 3), kind = roll(s, 5);
    node x = pick(s, rank);
    if (kind < 3) {
        node odd = build_binary(s->b, OP_add, pick(s, rank), build_full(s->b, type_at(s, rank), 1));
        return build_binary(s->b, operations[kind], x, odd);
    }
    if (rank == 2 || (rank && kind == 3)) return build_reduce(s->b, OP_reduce_sum, x, AXIS(rank) - 1);
    return build_expand(s->b, x, rank + 1, type_at(s, rank + 1).shape, AXIS(0));
}

static void add_work(scene *s) {
    for (int left = s->depth == 1 ? 6 : roll(s, 5); left > 0; left--) {
        int kind = roll(s, s->depth < 3 ? 10 : 5);
        if (kind < 5) {
            keep(s, kind < 3 ? random_arithmetic(s) : random_windows(s));
            continue;
        }
        node made = kind < 7 ? random_scan(s) : kind == 7 ? random_while(s) : random_call(s, roll(s, 4));
        const node_data *n = data_of(s->b, made);
        for (int i = 0; i < (n->op == OP_tuple ? n->operand_count : n->result_count); i++)
            keep(s, build_result(s->b, made, i));
    }
}

static bool same(const array *a, const array *b) {
    return a->size == b->size && !memcmp(numbers(a), numbers(b), (size_t)a->size * sizeof(int64_t));
}

static void check_program(uint64_t number, int64_t width) {
    uint64_t seed = number;
    scene outside = {.seed = &seed, .width = width};
    ranks kinds = {5, {0, 0, 1, 1, 2}};
    const graph *g = random_graph(&outside, kinds, kinds);
    array *inputs[5], *kept[5];
    for (int i = 0; i < kinds.count; i++) {
        inputs[i] = blank(g->nodes[i].type);
        for (int64_t k = 0; k < inputs[i]->size; k++) numbers(inputs[i])[k] = random_bits(&seed);
        kept[i] = filled(g->nodes[i].type, numbers(inputs[i]));
    }
    array **found = run(g, inputs), **expected = evaluate(g, kept);
    for (int i = 0; i < kinds.count; i++) {
        CHECK_THAT(same(found[i], expected[i]), "program %d, output %d:\n%s", (int)number, i, graph_text(g));
        CHECK_THAT(same(inputs[i], kept[i]), "program %d changed input %d", (int)number, i);
    }
}

static void check_programs(int count, int64_t width) {
    for (int i = 1; i <= count; i++) {
        trap guard;
        trap_enter(&guard);
        if (CAUGHT(&guard)) fail(guard.failure.status, "program %d: %s", i, guard.failure.message);
        check_program((uint64_t)i, width);
        trap_leave(&guard);
    }
}

TEST(narrow_programs_agree_with_a_plain_evaluator) { check_programs(600, NARROW); }

TEST(wide_programs_agree_with_a_plain_evaluator) { check_programs(300, WIDE); }
