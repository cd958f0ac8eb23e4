/* Joining a graph's narrow parts into graphs that each become one kernel. */
#include "compile/plan_grouping.h"

#include "graph/control.h"

typedef struct grouping {
    const graph *g;
    parts divided;
    node *copies;   /* by holder, in the builder of the group that `copied_in` names */
    int *copied_in; /* the end of that group */
    builder *builder;
    int end;
    LIST(node) inputs;
} grouping;

static void note_copy(grouping *s, node holder, node copy) {
    s->copies[holder] = copy;
    s->copied_in[holder] = s->end;
}

static node copy_as(grouping *s, node holder, type wanted) {
    const node_data *n = &s->g->nodes[holder];
    if (s->copied_in[holder] != s->end) {
        if (!is_known(n)) PUSH(scratch(), &s->inputs, holder);
        note_copy(s, holder,
                  is_known(n) ? build_like(s->builder, n, NULL) : build_input(s->builder, n->type));
    }
    return build_retype(s->builder, s->copies[holder], wanted);
}

static void copy_part(grouping *s, const part *p) {
    node *operands = NEW(scratch(), node, p->input_count), *results = NULL;
    for (int i = 0; i < p->input_count; i++)
        operands[i] = copy_as(s, p->inputs[i],
                              p->lone ? s->g->nodes[p->lone->operands[i]].type : p->straight->nodes[i].type);
    if (p->lone) {
        node made = build_like(s->builder, p->lone, operands);
        results = is_compound(p->lone->op) ? build_results(s->builder, made) : COPY(scratch(), &made, 1);
    } else {
        results = build_body(s->builder, p->straight, operands);
    }
    for (int i = 0; i < p->output_count; i++)
        if (p->outputs[i] != NO_NODE) note_copy(s, p->outputs[i], results[i]);
}

static part joined(grouping *s, int first, int end) {
    LIST(node) outputs = {0}, results = {0};
    s->builder = builder_new();
    s->end = end;
    s->inputs.count = 0;
    for (const part *p = s->divided.items + first; p < s->divided.items + end; p++) {
        copy_part(s, p);
        for (int i = 0; i < p->output_count; i++) {
            node holder = p->outputs[i];
            if (holder == NO_NODE || s->divided.last_part[holder] < end || is_known(&s->g->nodes[holder]))
                continue;
            PUSH(scratch(), &outputs, holder);
            PUSH(scratch(), &results, s->copies[holder]);
        }
    }
    return (part){builder_close(s->builder, results.items, results.count), .input_count = s->inputs.count,
                  .output_count = outputs.count, .inputs = COPY(scratch(), s->inputs.items, s->inputs.count),
                  .outputs = outputs.items};
}

static bool is_narrow(const graph *g, const part *p, bool repeated) {
    return p->lone ? is_narrow_node(g, p->lone, repeated) : is_narrow_stretch(p->straight);
}

parts group_parts(const graph *g, bool repeated) {
    grouping s = {g, divide_graph(g), NEW(scratch(), node, g->node_count),
                  .copied_in = NEW(scratch(), int, g->node_count)};
    int total = s.divided.count, count = 0, *group_of = NEW(scratch(), int, total + 1);
    bool *narrow = NEW(scratch(), bool, total + 1);
    for (int i = 0; i < total; i++) narrow[i] = is_narrow(g, &s.divided.items[i], repeated);
    part *groups = NEW(scratch(), part, total);
    for (int first = 0, end = 0; first < total; first = end) {
        do group_of[end++] = count;
        while (narrow[first] && narrow[end]);
        const part *p = &s.divided.items[first];
        bool stands_alone = end == first + 1 && p->lone && !(narrow[first] && is_compound(p->lone->op));
        groups[count++] = stands_alone ? *p : joined(&s, first, end);
    }
    group_of[total] = count;
    int *last_part = NEW(scratch(), int, g->node_count);
    for (node n = 0; n < g->node_count; n++)
        last_part[n] = s.divided.last_part[n] < 0 ? -1 : group_of[s.divided.last_part[n]];
    return (parts){count, groups, s.divided.outputs, last_part};
}
