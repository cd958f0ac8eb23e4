/* Running each spelling of a rule, so that the trace records the result and its tangent. */
#include "api/custom.h"
#include "api/tree.h"

/* A rule while it is being traced. */
typedef struct rule_point {
    custom_site *site;
    const rule_set *rules;
    const value *operands;
    const value *arguments; /* over those */
    LIST(int) varied;       /* the positions of those that are not nondiff */
    type *operand_types, *result_types;
    value result, pullback; /* from a reverse rule's first pass; in two passes, the residuals */
} rule_point;

value *arguments_with(const custom_site *s, const value *operands) {
    const call *c = s->call;
    value *leaves = NEW(scratch(), value, c->leaf_count), *arguments = NEW(scratch(), value, c->count);
    for (int i = 0; i < c->leaf_count; i++) leaves[i] = s->is_operand[i] ? *operands++ : c->leaves[i];
    for (int i = 0; i < c->count; i++) arguments[i] = tree_rebuild(c->arguments[i], leaves + c->starts[i]);
    return arguments;
}

static builder *recording(void) { return innermost_trace()->builder; }

static int result_count(const rule_point *p) { return p->site->function->output_count; }

static value *values_for(int count, const node *nodes) { return tracers_of(innermost_trace(), count, nodes); }

/* A derivative that is no float is zero, and saying so keeps it out of the linear part. */
static node *derivative_inputs(const char *what, int count, const type *types) {
    node *inputs = NEW(scratch(), node, count);
    for (int i = 0; i < count; i++) {
        inputs[i] = trace_unknown(innermost_trace(), types[i], what, (value){0}).tracer->node;
        if (!dtype_is(types[i].dtype, KIND_INEXACT)) inputs[i] = build_zero(recording(), types[i]);
    }
    return inputs;
}

/* Arguments */

static int first_operand(const custom_site *s, int position) {
    int count = 0;
    for (int leaf = 0; leaf < s->call->starts[position]; leaf++) count += s->is_operand[leaf];
    return count;
}

/* A leaf that is no operand has the tangent 0 if it is a number, and otherwise None. */
static value tangent_tree(const custom_site *s, int position, const node *tangents) {
    const call *c = s->call;
    value *leaves = tree_leaves(c->arguments[position]);
    tangents += first_operand(s, position);
    for (int i = 0; i < leaf_count(c->arguments[position]); i++)
        if (s->is_operand[c->starts[position] + i])
            leaves[i] = tracer_new(innermost_trace(), *tangents++);
        else
            leaves[i] = is_numeric(leaves[i]) ? number_value(LW_I64, 0) : none_value();
    return tree_rebuild(c->arguments[position], leaves);
}

static value call_after_nondiff(const rule_point *p, value callee, value first, value second) {
    value_list given = {0};
    for (int i = 0; i < p->site->call->count; i++)
        if (p->site->is_nondiff[i]) PUSH(scratch(), &given, p->arguments[i]);
    PUSH(scratch(), &given, first);
    PUSH(scratch(), &given, second);
    return call_rule(p->site, callee, given.count, given.items);
}

/* Results */

static expectation like_result(const rule_point *p, const char *given) {
    return (expectation){given, "the function's result", p->site->result, .types = p->result_types};
}

static value conforming_result(const rule_point *p, value given) {
    expectation wanted = like_result(p, "the rule's result");
    return tree_rebuild(p->site->result,
                        values_for(result_count(p), conforming_leaves(p->site, &wanted, given)));
}

static value own_result(const rule_point *p) {
    return conforming_result(p, function_call(&p->site->f->function, p->site->call->count, p->arguments));
}

/* One for each of the argument's operands. */
static node *conforming_cotangents(const rule_point *p, int position, value given) {
    const custom_site *s = p->site;
    const bool *is_operand = s->is_operand + s->call->starts[position];
    int count = leaf_count(p->arguments[position]);
    type *types = NEW(scratch(), type, count);
    for (int i = 0, next = first_operand(s, position); i < count; i++)
        if (is_operand[i]) types[i] = p->operand_types[next++];
    const char *name = argument_name(s->call, position);
    expectation wanted = {format("the cotangent of %s", name),
                          name,
                          p->arguments[position],
                          types,
                          .is_derivative = true,
                          .none_is_zero = true};
    node *leaves = conforming_leaves(s, &wanted, given);
    for (int i = 0, kept = 0; i < count; i++)
        if (is_operand[i]) leaves[kept++] = leaves[i];
    return leaves;
}

/* Linear parts, each of which may fail alone */

typedef struct linear_part {
    node *(*record)(const struct linear_part *part);
    const rule_point *point;
    int input_count, output_count;
    const node *inputs;
    const type *output_types;
    int index; /* among the arguments that are not nondiff, if it is one argument's */
    node *outputs;
} linear_part;

static void record_part(custom_site *s, void *context, arena *lasting) {
    (void)s;
    linear_part *part = context;
    part->outputs = COPY(lasting, part->record(part), part->output_count);
}

static node *record_failure(linear_part part, const attachment *failed) {
    const rule_point *p = part.point;
    const custom_site *s = p->site;
    part_name name = {part.record, part.index, p->rules->forward.spelling, p->rules->reverse.spelling};
    failed = with_second_try(failed, late_rule_new(s, s->function, 0, NULL), name);
    node_list operands = {0};
    for (int i = 0; i < s->operand_count; i++)
        PUSH(scratch(), &operands, trace_lift(s->f->function.name, innermost_trace(), p->operands[i]));
    append_nodes(&operands, part.input_count, part.inputs);
    return build_results(recording(),
                         build_failed_call(recording(), failed, s->operand_count, operands.count,
                                           operands.items, part.output_count, part.output_types));
}

static node *attempt_part(linear_part part) {
    const attachment *failed = attempt(part.point->site, record_part, &part);
    return failed ? record_failure(part, failed) : part.outputs;
}

static void check_rule_count(const rule_point *p, const rule *r, int index) {
    int count = r->functions.branch->count;
    if (index >= count || count > p->varied.count)
        fail(LW_ERROR_TYPE, "%s: there must be a rule or None for each of its %d arguments, but %d %s given",
             p->site->f->function.name, p->varied.count, count, count == 1 ? "was" : "were");
}

/* What one argument's rule makes of a tangent or a cotangent. Not given, if the rule is None. */
static value call_argument_rule(const linear_part *part, const rule *r, value derivative) {
    const rule_point *p = part->point;
    check_rule_count(p, r, part->index);
    value callee = r->functions.branch->items[part->index];
    if (callee.kind == LW_NONE) return (value){0};
    int count = 2 + p->site->call->count;
    value *given = NEW(scratch(), value, count);
    for (int i = 0; i < count; i++) given[i] = i == 0 ? derivative : i == 1 ? p->result : p->arguments[i - 2];
    return call_rule(p->site, callee, count, given);
}

static node *zeros(int count, const type *types) {
    node *made = NEW(scratch(), node, count);
    for (int i = 0; i < count; i++) made[i] = build_zero(recording(), types[i]);
    return made;
}

/* Forward rules */

static node *record_share(const linear_part *part) {
    const rule_point *p = part->point;
    int position = p->varied.items[part->index];
    value tangent = tangent_tree(p->site, position, part->inputs - first_operand(p->site, position));
    value share = call_argument_rule(part, &p->rules->forward, tangent);
    if (!is_given(share)) return zeros(part->output_count, part->output_types);
    const char *name = argument_name(p->site->call, position);
    expectation wanted = like_result(p, format("the tangent from the rule for %s", name));
    wanted.is_derivative = true;
    if (p->varied.count > 1) wanted.widened = &p->arguments[position];
    return conforming_leaves(p->site, &wanted, share);
}

static node *sum_shares(const rule_point *p, const node *tangents) {
    node *sums = zeros(result_count(p), p->result_types);
    for (int k = 0; k < p->varied.count; k++) {
        int position = p->varied.items[k], first = first_operand(p->site, position);
        const node *shares =
            attempt_part((linear_part){record_share, p, first_operand(p->site, position + 1) - first,
                                       result_count(p), tangents + first, p->result_types, .index = k});
        for (int i = 0; i < result_count(p); i++)
            if (dtype_is(p->result_types[i].dtype, KIND_INEXACT))
                sums[i] = build_binary(recording(), OP_add, sums[i], shares[i]);
    }
    return sums;
}

/* `result` receives the rule's own. */
static node *run_joint_rule(const rule_point *p, const node *tangents, value *result) {
    value *primals = NEW(scratch(), value, p->varied.count), *trees = NEW(scratch(), value, p->varied.count);
    for (int k = 0; k < p->varied.count; k++) {
        primals[k] = p->arguments[p->varied.items[k]];
        trees[k] = tangent_tree(p->site, p->varied.items[k], tangents);
    }
    value given = call_after_nondiff(p, p->rules->forward.functions.branch->items[0],
                                     tuple_new(p->varied.count, primals), tuple_new(p->varied.count, trees));
    const value *pair = expect_pair(p->site->f, "the forward rule", "(result, tangent)", given);
    *result = conforming_result(p, pair[0]);
    expectation wanted = like_result(p, "the tangent");
    wanted.is_derivative = true;
    return conforming_leaves(p->site, &wanted, pair[1]);
}

static node *record_forward_side(const linear_part *part) {
    const rule_point *p = part->point;
    value unused;
    return p->rules->forward.spelling == BY_ARGUMENT ? sum_shares(p, part->inputs)
                                                     : run_joint_rule(p, part->inputs, &unused);
}

/* Reverse rules */

static value cotangent_tree(const linear_part *part) {
    return tree_rebuild(part->point->site->result, values_for(part->input_count, part->inputs));
}

static node *record_cotangent(const linear_part *part) {
    const rule_point *p = part->point;
    value given = call_argument_rule(part, &p->rules->reverse, cotangent_tree(part));
    return conforming_cotangents(p, p->varied.items[part->index], is_given(given) ? given : none_value());
}

/* The items of the tuple that a pullback gives. A function that is its own rule may give a lone one bare. */
static const value *call_pullback(const linear_part *part) {
    const rule_point *p = part->point;
    const rule *r = &p->rules->reverse;
    value cotangent = cotangent_tree(part);
    value given = r->spelling == TWO_PASSES
                      ? call_after_nondiff(p, r->functions.branch->items[1], p->pullback, cotangent)
                      : call_rule(p->site, p->pullback, 1, &cotangent);
    if (r->spelling == OWN_PULLBACK && is_numeric(given)) given = tuple_new(1, &given);
    if (!is_sequence(given) || given.branch->count != p->varied.count)
        fail(LW_ERROR_TYPE,
             "%s: the reverse rule must give a tuple of %d, with a cotangent for each argument, but gave %s",
             p->site->f->function.name, p->varied.count, value_summary(given));
    return given.branch->items;
}

static node *record_reverse_side(const linear_part *side) {
    const rule_point *p = side->point;
    const value *given = p->rules->reverse.spelling == BY_ARGUMENT ? NULL : call_pullback(side);
    node *all = zeros(side->output_count, side->output_types);
    for (int k = 0; k < p->varied.count; k++) {
        int position = p->varied.items[k], first = first_operand(p->site, position);
        int count = first_operand(p->site, position + 1) - first;
        const node *own =
            given ? conforming_cotangents(p, position, given[k])
                  : attempt_part((linear_part){record_cotangent, p, side->input_count, count, side->inputs,
                                               p->operand_types + first, .index = k});
        for (int i = 0; i < count; i++) all[first + i] = own[i];
    }
    return all;
}

static void run_first_pass(custom_site *s, void *context, arena *lasting) {
    rule_point *p = context;
    const rule *r = &p->rules->reverse;
    value callee =
        r->spelling == OWN_PULLBACK ? function_value(s->f->function.inner) : r->functions.branch->items[0];
    const value *pair = expect_pair(s->f, "the reverse rule",
                                    r->spelling == TWO_PASSES ? "(result, residuals)" : "(result, pullback)",
                                    call_rule(s, callee, s->call->count, p->arguments));
    value pullback = pair[1], result = conforming_result(p, pair[0]);
    if (r->spelling != TWO_PASSES)
        pullback = function_value(as_function(format("%s's pullback", s->f->function.name), pullback));
    arena_hold(lasting, value_counted(result));
    arena_hold(lasting, value_counted(pullback));
    p->result = result;
    p->pullback = pullback;
}

/* Traces one side of a linear call. If `failed` is given, the side is only that failure. */
static traced_body trace_side(linear_part side, const char *what, const type *input_types,
                              const attachment *failed) {
    trace *t = trace_open("custom_call", TRACE_LINEAR, side.point->site->call);
    side.inputs = derivative_inputs(what, side.input_count, input_types);
    const node *outputs = failed ? record_failure(side, failed) : attempt_part(side);
    const graph *g = trace_close(t, side.output_count, values_for(side.output_count, outputs));
    return closed_body(t, g, side.input_count);
}

/* What the sides close over is all that reverse mode keeps: the rest of a pullback's work stays in it. */
static node *record_linear_call(const rule_point *p, const node *tangents, const attachment *failed) {
    int count = p->site->operand_count, side_count = p->rules->forward.spelling ? 2 : 1;
    linear_part reverse = {record_reverse_side, p, result_count(p), count, .output_types = p->operand_types};
    linear_part forward = {record_forward_side, p, count, result_count(p), .output_types = p->result_types};
    traced_body sides[2] = {trace_side(reverse, "a cotangent in the rule", p->result_types, failed)};
    if (side_count == 2) sides[1] = trace_side(forward, "a tangent in the rule", p->operand_types, NULL);

    site place = site_open(p->site->f->function.name, count, values_for(count, tangents), side_count, sides);
    const graph *graphs[2] = {0};
    for (int k = 0; k < side_count; k++) {
        builder *b = builder_new();
        const node *shared = build_shared_inputs(b, &place);
        const node *inputs = build_inputs(b, sides[k].argument_count, k ? p->operand_types : p->result_types);
        graphs[k] = builder_close(b, inline_body(b, &place, k, shared, inputs), k ? result_count(p) : count);
    }
    node_list operands = {0};
    append_nodes(&operands, place.shared.count, place.shared.items);
    append_nodes(&operands, count, tangents);
    linear_form form = {place.shared.count, graphs[1], graphs[0]};
    return build_results(recording(), build_linear_call(recording(), form, operands.items));
}

/* A reverse rule's first pass gives the result, unless it fails and forward mode can do without it. */
static node *record_tangents(rule_point *p, const node *tangents) {
    spelling forward = p->rules->forward.spelling, reverse = p->rules->reverse.spelling;
    if (!reverse && forward == ALL_ARGUMENTS && !p->site->reads_tangent)
        return run_joint_rule(p, tangents, &p->result);
    const attachment *failed = NULL;
    if (reverse > BY_ARGUMENT && forward) failed = attempt(p->site, run_first_pass, p);
    if (reverse > BY_ARGUMENT && !forward) run_first_pass(p->site, p, scratch());
    if (!is_given(p->result)) p->result = own_result(p);
    if (!reverse)
        return attempt_part((linear_part){record_forward_side, p, p->site->operand_count, result_count(p),
                                          tangents, .output_types = p->result_types});
    return p->site->operand_count ? record_linear_call(p, tangents, failed)
                                  : zeros(result_count(p), p->result_types);
}

static rule_point point_at(custom_site *s, const rule_set *rules, const value *operands) {
    int count = s->function->output_count;
    rule_point p = {s, rules, operands, .arguments = arguments_with(s, operands)};
    for (int i = 0; i < s->call->count; i++)
        if (!s->is_nondiff[i]) PUSH(scratch(), &p.varied, i);
    p.operand_types = NEW(scratch(), type, s->operand_count);
    p.result_types = NEW(scratch(), type, count);
    for (int i = 0; i < s->operand_count; i++) p.operand_types[i] = s->function->nodes[i].type;
    for (int i = 0; i < count; i++) p.result_types[i] = output_type(s->function, i);
    return p;
}

node *record_part_again(custom_site *s, part_name name, const node_data *failed, const node *operands) {
    const rule_set *rules = current_rules(s->f);
    if (rules->forward.spelling != name.forward || rules->reverse.spelling != name.reverse) return NULL;
    rule_point p = point_at(s, rules, values_for(s->operand_count, operands));
    if (name.record == record_reverse_side && name.reverse > BY_ARGUMENT)
        run_first_pass(s, &p, scratch());
    else
        p.result = own_result(&p);
    return name.record(&(linear_part){name.record, &p, failed->operand_count - s->operand_count,
                                      failed->result_count, operands + s->operand_count, failed->results,
                                      .index = name.index});
}

value *record_rule(custom_site *s, const rule_set *rules, const value *operands) {
    int count = s->function->output_count;
    rule_point p = point_at(s, rules, operands);
    const node *tangents =
        record_tangents(&p, derivative_inputs("a tangent in the rule", s->operand_count, p.operand_types));
    value *outputs = NEW(scratch(), value, 2 * count);
    tree_flatten(p.result, outputs);
    for (int i = 0; i < count; i++) outputs[count + i] = tracer_new(innermost_trace(), tangents[i]);
    return outputs;
}
