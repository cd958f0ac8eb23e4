/* Planning straight-line code: lowering each kernel, and giving a buffer to every statement that leaves one.
 */
#include "compile/lower.h"
#include "compile/plan_assembly.h"

enum { UNTOUCHED = -1, KEPT = INT32_MAX };

/* The stretch has one hold on each statement's buffer, until the last kernel that touches it. */
typedef struct lodging {
    int buffer, wish, last_kernel;
} lodging;

typedef struct stretch {
    assembly *assembly;
    planner planner;
    lodging *lodgings; /* by statement */
} stretch;

static int buffer_for(const stretch *s, int index) {
    const statement *value = planned(&s->planner, index);
    lodging *known = &s->lodgings[index];
    if (known->buffer != NO_BUFFER) return known->buffer;
    expr bytes = type_bytes((type){value->dtype, .rank = value->rank, .shape = value->extents});
    if (value->kind != STATEMENT_TABLE) return known->buffer = claim(s->assembly, known->wish, bytes);
    return known->buffer = hold(s->assembly, add_constant(s->assembly, value->elements, (size_t)bytes.value));
}

static void add_kernel(const stretch *s, lowered made, int number) {
    assembly *a = s->assembly;
    arena *memory = &a->plan->memory;
    int count = made.kernel->port_count, *buffers = NEW(memory, int, count);
    int64_t *slots = NEW(memory, int64_t, count);
    for (int i = 0; i < count; i++) {
        const statement *value = planned(&s->planner, made.gateways[i].statement);
        buffers[i] = buffer_for(s, made.gateways[i].statement);
        if (made.kernel->ports[i].role > PORT_OUT)
            slots[i] = expr_fix(expr_product(value->extents, value->rank));
    }
    for (int i = 0; i < count; i++) {
        int *last = &s->lodgings[made.gateways[i].statement].last_kernel;
        if (*last != number) continue;
        let_go(a, buffers[i]);
        *last = UNTOUCHED;
    }
    size_index lanes = add_sizes(a, &made.lanes, 1);
    add_step(a, (plan_step){STEP_KERNEL,
                            .launch = {arena_hold(memory, made.kernel), lanes,
                                       add_sizes(a, made.parameters, made.parameter_count), buffers, slots}});
}

static void find_lodgings(const stretch *s, lowered_list kernels, const int *inputs, const int *wishes) {
    const statements *all = s->planner.all;
    for (int i = 0; i < all->list.count; i++) s->lodgings[i] = (lodging){NO_BUFFER, NO_BUFFER, UNTOUCHED};
    for (int k = 0; k < kernels.count; k++)
        for (int i = 0; i < kernels.items[k].kernel->port_count; i++)
            s->lodgings[kernels.items[k].gateways[i].statement].last_kernel = k;
    for (int i = 0; i < all->output_count; i++) {
        if (all->outputs[i] == NO_STATEMENT) continue;
        lodging *output = &s->lodgings[all->outputs[i]];
        output->last_kernel = KEPT;
        if (output->wish == NO_BUFFER) output->wish = wishes[i];
    }
    for (int i = 0; i < all->list.count; i++)
        if (all->list.items[i].kind == STATEMENT_INPUT && s->lodgings[i].last_kernel != UNTOUCHED)
            s->lodgings[i].buffer = hold(s->assembly, inputs[all->list.items[i].input]);
}

void plan_stretch(assembly *a, const graph *g, const int *inputs, int *outputs) {
    stretch s = {a, planner_new(statements_of(g)), NULL};
    const statements *all = s.planner.all;
    fused_list groups = find_kernels(&s.planner);
    holding *holdings = holdings_new(&s.planner);
    lowered_list kernels = {0};
    for (int k = 0; k < groups.count; k++) lower_group(&s.planner, holdings, groups.items[k], &kernels);

    s.lodgings = NEW(scratch(), lodging, all->list.count);
    find_lodgings(&s, kernels, inputs, outputs);
    for (int i = 0; i < g->input_count; i++) let_go(a, inputs[i]);
    for (int k = 0; k < kernels.count; k++) add_kernel(&s, kernels.items[k], k);
    for (int i = 0; i < g->output_count; i++)
        outputs[i] =
            hold(a, all->outputs[i] == NO_STATEMENT ? empty_buffer(a) : buffer_for(&s, all->outputs[i]));
    for (int i = 0; i < all->list.count; i++)
        if (s.lodgings[i].last_kernel == KEPT) let_go(a, s.lodgings[i].buffer);
}
