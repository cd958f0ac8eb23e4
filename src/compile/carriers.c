/* Carriers, and the analyses that choose their kind. */
#include "compile/carriers.h"

#include "graph/control.h"

static void mark_indexed_operands(const node_data *n, bool *indexed) {
    if (primitives[n->op].family == FAMILY_INDEX) indexed[n->operands[0]] = true;
    for (int k = 0; k < n->body_count; k++) {
        const bool *inside = find_indexed_inputs(n->bodies[k]);
        int skipped = n->operand_count - n->bodies[k]->input_count;
        for (int i = skipped; i < n->operand_count; i++) indexed[n->operands[i]] |= inside[i - skipped];
    }
    if (n->op != OP_scan) return;
    for (int i = first_row(scan_form_of(n)); i < n->operand_count; i++) indexed[n->operands[i]] = true;
}

const bool *find_indexed_inputs(const graph *g) {
    bool *indexed = NEW(scratch(), bool, g->node_count);
    for (node i = g->node_count - 1; i >= g->input_count; i--) {
        const node_data *n = &g->nodes[i];
        mark_indexed_operands(n, indexed);
        if (is_alias(g, n)) indexed[n->operands[0]] |= indexed[i];
    }
    return indexed;
}

static carrier in_variables(workshop *w, type t, kvalue *values) {
    for (int64_t i = 0, size = fixed_size(t); i < size; i++) values[i] = k_variable(w->builder, values[i]);
    return (carrier){t, values, .counter = NO_VALUE};
}

carrier carrier_of(workshop *w, type t, place initial, bool indexed) {
    bool is_total = initial.owned && initial.at.kind == CURSOR_PORT;
    if (is_total || place_size(initial) > (indexed ? MOST_INDEXED_VALUES : MOST_VALUES))
        return (carrier){t, NULL, writable(w, initial), NO_VALUE};
    kvalue *values = NEW(scratch(), kvalue, place_size(initial) + 1);
    const kvalue *given = elements_of(w, initial);
    for (int64_t i = 0; i < place_size(initial); i++) values[i] = given[i];
    return in_variables(w, t, values);
}

carrier empty_carrier(workshop *w, type t) {
    int64_t size = fixed_size(t);
    if (size > MOST_VALUES) return (carrier){t, NULL, new_array(w, t), NO_VALUE};
    kvalue *values = NEW(scratch(), kvalue, size + 1);
    for (int64_t i = 0; i < size; i++) values[i] = k_zero(w->builder, t.dtype);
    return in_variables(w, t, values);
}

static const bool *find_uniform_nodes(const graph *g, const bool *inputs) {
    bool *uniform = NEW(scratch(), bool, g->node_count);
    for (node i = 0; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        primitive_family family = primitives[n->op].family;
        uniform[i] =
            i < g->input_count ? inputs[i] : family <= FAMILY_SHAPE && expr_is(type_size(n->type), 1);
        for (int k = 0; k < n->operand_count; k++) uniform[i] &= uniform[n->operands[k]];
    }
    return uniform;
}

bool is_uniform_output(const graph *g, const bool *inputs, int output) {
    return find_uniform_nodes(g, inputs)[g->outputs[output]];
}

const bool *add_counters(workshop *w, const graph *step, const place *inputs, carrier *carriers, int first,
                         int count) {
    bool *uniform = NEW(scratch(), bool, step->input_count);
    for (int i = 0; i < step->input_count; i++)
        uniform[i] = place_size(inputs[i]) == 1 && !(inputs[i].owned && inputs[i].at.kind == CURSOR_PORT) &&
                     is_uniform(w, *elements_of(w, inputs[i]));
    for (bool changed = true; changed;) {
        const bool *nodes = find_uniform_nodes(step, uniform);
        changed = false;
        for (int i = 0; i < count; i++)
            if (uniform[first + i] && !nodes[step->outputs[i]]) uniform[first + i] = false, changed = true;
    }
    for (int i = 0; i < count; i++)
        if (uniform[first + i])
            carriers[i].counter = k_uniform_variable(w->builder, *elements_of(w, inputs[first + i]));
    return uniform;
}

static place read_variables(workshop *w, type t, const kvalue *variables) {
    int64_t size = fixed_size(t);
    kvalue *values = NEW(scratch(), kvalue, size);
    for (int64_t i = 0; i < size; i++) values[i] = k_get(w->builder, variables[i]);
    return place_of_values(t, values);
}

static place guarded(place home, kvalue lanes) {
    if (lanes != NO_VALUE) home.guard = lanes;
    return home;
}

place carrier_inside(workshop *w, const carrier *c, kvalue lanes) {
    return guarded(carrier_result(w, c, false), lanes);
}

place carrier_result(workshop *w, const carrier *c, bool apart) {
    if (!c->variables) return c->home;
    return read_variables(w, c->type, apart || c->counter == NO_VALUE ? c->variables : &c->counter);
}

static void write_variables(workshop *w, const carrier *c, place value, kvalue lanes) {
    kbuilder *b = w->builder;
    const kvalue *values = elements_of(w, value);
    if (c->counter != NO_VALUE) k_set(b, c->counter, *values);
    for (int64_t i = 0; i < place_size(value); i++)
        k_set(b, c->variables[i],
              lanes == NO_VALUE ? values[i] : k_select(b, lanes, values[i], k_get(b, c->variables[i])));
}

static bool is_home(const carrier *c, place value) { return !c->variables && same_place(c->home, value); }

/* All are read before any is written, since one's new value may be another's old one. */
void carriers_write(workshop *w, const carrier *carriers, int count, place *values, kvalue lanes) {
    for (int i = 0; i < count; i++) {
        if (carriers[i].variables) write_variables(w, &carriers[i], values[i], lanes);
        if (carriers[i].variables || is_home(&carriers[i], values[i])) continue;
        for (int k = 0; k < count; k++)
            if (!carriers[k].variables && same_storage(carriers[k].home, values[i]))
                values[i] = copied(w, values[i]);
    }
    for (int i = 0; i < count; i++)
        if (!carriers[i].variables && !is_home(&carriers[i], values[i]))
            move_to(w, guarded(carriers[i].home, lanes), values[i], false);
}
