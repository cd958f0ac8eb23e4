/* Straight-line code inside a kernel: planned as any kernel is, but with no lanes to choose, and with places
 * in place of buffers. */
#include "compile/blocks.h"

#include "compile/lower.h"

/* The first whose estimate of instructions is within its budget is taken, or else the shortest. */
static const struct {
    unrolling limits;
    double budget, sparse_budget;
} attempts[] = {
    {{128, 1 << 14}, 400, 16000}, {{16, 1 << 12}, 4000, 16000}, {{8, 256}, 4000, 8000}, {{4, 64}, 0, 0}};

static const nest *choose_nest(planner *p, fused group) {
    bool sparse = is_sparse(p, group);
    int best = 0;
    double least = 0;
    for (int i = 0; i < COUNT_OF(attempts); i++) {
        const nest *root = nest_kernel(p, group, NULL, attempts[i].limits);
        double cost = nest_cost(p, root);
        if (cost <= (sparse ? attempts[i].sparse_budget : attempts[i].budget)) return root;
        if (!i || cost < least) best = i, least = cost;
        while (i + 1 < COUNT_OF(attempts) && unrolls_within(p, group, attempts[i + 1].limits))
            if (i++, cost <= attempts[i].budget) return root;
    }
    return nest_kernel(p, group, NULL, attempts[best].limits);
}

static fused computed_statements(planner *p) {
    int count = p->all->list.count;
    fused group = {.members = NEW(scratch(), int, count), .axes = NEW(scratch(), int, count)};
    for (int i = 0; i < count; i++) {
        if (!is_computed(planned(p, i))) continue;
        p->sites[i].kernel = 1;
        group.members[group.count] = i;
        group.axes[group.count++] = NO_AXIS;
    }
    for (int i = 0; i < p->all->output_count; i++)
        if (p->all->outputs[i] != NO_STATEMENT) p->sites[p->all->outputs[i]].kept = true;
    return group;
}

/* How the nest reads a statement that it does not compute. */
typedef struct demand {
    double reads;
    bool indexed;
} demand;

static const demand *find_demands(const planner *p, fused group) {
    demand *demands = NEW(scratch(), demand, p->all->list.count);
    for (int i = 0; i < group.count; i++) {
        const statement *s = planned(p, group.members[i]);
        for (const access *a = s->operands; a < s->operands + s->operand_count; a++) {
            double reads = 1;
            for (int axis = 0; axis < s->depth; axis++) reads *= (double)a->walks[axis].extent.value;
            demands[a->source].reads += reads;
            demands[a->source].indexed |= indexes_at_run_time(p, group.members[i], a);
        }
    }
    return demands;
}

static type statement_type(const statement *s) { return (type){s->dtype, false, s->rank, s->extents}; }

static cursor *find_sources(workshop *w, const planner *p, fused group, place *inputs) {
    const demand *demands = find_demands(p, group);
    cursor *sources = NEW(scratch(), cursor, p->all->list.count);
    for (int i = 0; i < p->all->list.count; i++) {
        const statement *s = planned(p, i);
        if (s->kind == STATEMENT_TABLE && demands[i].indexed)
            sources[i] = place_of_constant(w, statement_type(s), s->elements).at;
        if (s->kind != STATEMENT_INPUT) continue;
        place *given = &inputs[s->input];
        if (!is_contiguous(*given) || (double)place_size(*given) <= GATHER_COST * demands[i].reads)
            *given = staged(w, *given);
        sources[i] = (demands[i].indexed ? addressable(w, *given) : *given).at;
    }
    return sources;
}

void emit_stretch(workshop *w, const graph *straight, place *inputs, place *outputs) {
    planner p = planner_new(statements_of(straight));
    fused group = computed_statements(&p);
    cursor *sources = NULL, *results = NULL;
    if (group.count) {
        const nest *root = choose_nest(&p, group);
        sources = find_sources(w, &p, group, inputs);
        for (int i = 0; i < straight->output_count; i++) {
            int index = p.all->outputs[i];
            if (index != NO_STATEMENT && is_computed(planned(&p, index))) sources[index] = outputs[i].at;
        }
        results = emit_within(&p, root, &w->outside, sources);
    }
    for (int i = 0; i < straight->output_count; i++) {
        const node_data *n = &straight->nodes[straight->outputs[i]];
        int index = p.all->outputs[i];
        if (index == NO_STATEMENT) {
            outputs[i] = place_of_values(n->type, NULL);
        } else if (n->op == OP_constant && room_of(n->type) > MOST_VALUES) {
            outputs[i] = place_of_constant(w, n->type, n->data);
        } else if (!results || planned(&p, index)->kind == STATEMENT_INPUT) {
            place same = inputs[planned(&p, index)->input];
            outputs[i] = reshaped(w, same.owned ? copied(w, same) : same, n->type);
        } else {
            outputs[i] = place_over(results[index], n->type);
            outputs[i].owned = results[index].kind == CURSOR_ARRAY &&
                               !same_storage(outputs[i], (place){.at = sources[index]});
            if (!p.sites[index].kept) outputs[i] = copied(w, outputs[i]); /* an earlier output has it */
            p.sites[index].kept = false;
        }
    }
}
