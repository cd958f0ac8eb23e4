/* Jacobians: a linear graph, or its transpose, batched over a basis.
 *
 * The seeds are that graph's linear inputs: tangents in forward mode, and cotangents in reverse mode. */
#include "transform/linear.h"

/* A seed with a sweep of its own skips all work that only the others need. But each sweep is a copy of the
 * graph, so beyond this many seeds they share one. */
enum { MAX_SWEEPS = 8 };

typedef struct jacobian {
    builder *b;
    const graph *map; /* (residuals..., seeds...) -> (results...) */
    bool reverse;
    int residual_count, seed_count;
    const node *residuals;
    node *blocks;
} jacobian;

static type seed_type(const jacobian *j, int seed) { return j->map->nodes[j->residual_count + seed].type; }

static type result_type(const jacobian *j, int result) { return j->map->nodes[j->map->outputs[result]].type; }

static node *block_of(const jacobian *j, int seed, int result) {
    return &j->blocks[j->reverse ? seed * j->map->output_count + result : result * j->seed_count + seed];
}

/* The map as a function of some seeds, with the rest zero. */
static const graph *restricted_map(const jacobian *j, int first, int count) {
    if (count == j->seed_count) return j->map;
    builder *b = builder_new();
    node *inputs = NEW(scratch(), node, j->map->input_count);
    node *outputs = NEW(scratch(), node, j->map->output_count);
    for (int i = 0, seed = -j->residual_count; i < j->map->input_count; i++, seed++) {
        bool kept = seed < 0 || (seed >= first && seed < first + count);
        inputs[i] = kept ? build_input(b, j->map->nodes[i].type) : build_zero(b, j->map->nodes[i].type);
    }
    build_inline(b, j->map, inputs, outputs);
    return builder_close(b, outputs, j->map->output_count);
}

/* `rows` values of type t, of which row `offset + i` has a 1 at element i. The rest is differentiation's
 * zero, which a kernel folds once it has unrolled the rows. */
static node basis(builder *b, type t, expr rows, expr offset) {
    expr shape[MAX_RANK] = {rows};
    for (int axis = 0; axis < t.rank; axis++) shape[axis + 1] = t.shape[axis];
    type all = {t.dtype, t.weak, t.rank + 1, shape};
    expr size = type_size(t);
    node element = build_iota(b, size);
    if (!expr_is(offset, 0))
        element = build_binary(b, OP_add, element, build_broadcast(b, build_size(b, offset), 1, &size, NULL));
    element = build_expand(b, build_reshape(b, element, t.rank, t.shape), all.rank, shape, AXIS(0));
    node row = build_broadcast(b, build_iota(b, rows), all.rank, shape, (int[]){0});
    node one = build_full(b, all, 1);
    return build_select(b, build_binary(b, OP_eq, row, element), one, build_zero(b, all));
}

/* One seed's rows of a result that was batched along `axis`, with the output's axes before the input's. */
static node cut_block(const jacobian *j, node rows, int axis, expr offset, type seed, type result) {
    builder *b = j->b;
    type output = j->reverse ? seed : result, input = j->reverse ? result : seed;
    expr shape[MAX_RANK];
    int rank = 0;
    for (int i = 0; i < output.rank; i++) shape[rank++] = output.shape[i];
    for (int i = 0; i < input.rank; i++) shape[rank++] = input.shape[i];
    /* Unless a custom rule ignores the seed, this is zero. */
    if (axis == NOT_BATCHED)
        return build_expand(b, rows, rank, shape,
                            (axis_set)((((uint64_t)1 << seed.rank) - 1) << (j->reverse ? 0 : result.rank)));
    node own = build_slice_axis(b, rows, axis, offset, type_size(seed));
    return build_reshape(b, build_move_axis(b, own, axis, j->reverse ? 0 : result.rank), rank, shape);
}

static void sweep_basis(const jacobian *j, int first, int count) {
    int input_count = j->residual_count + count, result_count = j->map->output_count;
    expr *offsets = NEW(scratch(), expr, count + 1);
    for (int i = 0; i < count; i++) offsets[i + 1] = expr_add(offsets[i], type_size(seed_type(j, first + i)));
    node *inputs = NEW(scratch(), node, input_count), *results = NEW(scratch(), node, result_count);
    int *in_axes = NEW(scratch(), int, input_count), *out_axes = NEW(scratch(), int, result_count);
    for (int i = 0; i < j->residual_count; i++) {
        inputs[i] = j->residuals[i];
        in_axes[i] = NOT_BATCHED;
    }
    for (int i = 0; i < count; i++)
        inputs[j->residual_count + i] = basis(j->b, seed_type(j, first + i), offsets[count], offsets[i]);
    graph *batch = batch_graph(restricted_map(j, first, count), in_axes, offsets[count], NULL, out_axes);
    build_inline(j->b, batch, inputs, results);
    for (int i = 0; i < count; i++)
        for (int k = 0; k < result_count; k++)
            *block_of(j, first + i, k) =
                cut_block(j, results[k], out_axes[k], offsets[i], seed_type(j, first + i), result_type(j, k));
}

/* A scalar's basis is the number 1. */
static void sweep_scalar(const jacobian *j, int seed) {
    node *inputs = NEW(scratch(), node, j->map->input_count);
    node *results = NEW(scratch(), node, j->map->output_count);
    for (int i = 0; i < j->residual_count; i++) inputs[i] = j->residuals[i];
    for (int i = 0; i < j->seed_count; i++)
        inputs[j->residual_count + i] =
            i == seed ? build_full(j->b, seed_type(j, i), 1) : build_zero(j->b, seed_type(j, i));
    build_inline(j->b, j->map, inputs, results);
    for (int k = 0; k < j->map->output_count; k++) *block_of(j, seed, k) = results[k];
}

static void check_ranks(const jacobian *j, int seed) {
    const char *name = j->reverse ? "jacrev" : "jacfwd";
    type t = seed_type(j, seed);
    for (int k = 0; k < j->map->output_count; k++)
        if (t.rank == MAX_RANK || t.rank + result_type(j, k).rank > MAX_RANK)
            fail(LW_ERROR_VALUE, "%s: the Jacobian between %s and %s needs more than %d axes", name,
                 type_text(t), type_text(result_type(j, k)), MAX_RANK);
}

graph *jacobian_graph(const graph *g, const bool *active, int differentiated, bool reverse) {
    linearization halves = (reverse ? linearize : linearize_without_tapes)(g, active, differentiated);
    jacobian j = {.b = builder_new(), .reverse = reverse, .residual_count = halves.residual_count};
    j.map = reverse ? transpose_graph(halves.linear, j.residual_count) : halves.linear;
    j.seed_count = j.map->output_count ? j.map->input_count - j.residual_count : 0;
    for (int seed = 0; seed < j.seed_count; seed++) check_ranks(&j, seed);

    node *inputs = NEW(scratch(), node, g->input_count);
    node *primal = NEW(scratch(), node, halves.primal->output_count);
    for (node i = 0; i < g->input_count; i++) inputs[i] = build_input(j.b, g->nodes[i].type);
    build_inline(j.b, halves.primal, inputs, primal);
    j.residuals = primal + g->output_count;

    int64_t total = g->output_count + (int64_t)j.seed_count * j.map->output_count;
    if (total > INT32_MAX) fail(LW_ERROR_MEMORY, "jacobian: %lld blocks are too many", (long long)total);
    node *outputs = NEW(scratch(), node, total);
    for (int i = 0; i < g->output_count; i++) outputs[i] = primal[i];
    j.blocks = outputs + g->output_count;
    for (int seed = 0, count = j.seed_count > MAX_SWEEPS ? j.seed_count : 1; seed < j.seed_count;
         seed += count) {
        if (count == 1 && seed_type(&j, seed).rank == 0)
            sweep_scalar(&j, seed);
        else
            sweep_basis(&j, seed, count);
    }
    return builder_close(j.b, outputs, (int)total);
}
