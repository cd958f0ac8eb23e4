/* Batching a call by rules, for when it holds a collective or an operator, and so cannot go in a map. */
#include <string.h>

#include "transform/custom.h"
#include "transform/transform.h"

/* Which operands have the batch. Inputs beyond the first `count` are tangents. */
typedef struct layout {
    int count;
    const bool *batched;
    bool tangents_follow; /* each is batched as its operand is; otherwise all are */
    const char *axis_name;
} layout;

static const graph *batch_at_front(const graph *g, layout given, expr size) {
    if (!g) return NULL;
    int *in_axes = NEW(scratch(), int, g->input_count), *out_axes = NEW(scratch(), int, g->output_count);
    for (int i = 0; i < g->input_count; i++) {
        bool batched =
            i < given.count ? given.batched[i] : !given.tangents_follow || given.batched[i - given.count];
        in_axes[i] = batched ? 0 : NOT_BATCHED;
    }
    const graph *batch = batch_graph(g, in_axes, size, given.axis_name, out_axes);
    builder *b = builder_new();
    node *outputs = build_body(b, batch, build_inputs_like(b, batch));
    for (int i = 0; i < g->output_count; i++)
        outputs[i] = build_batch_at(b, outputs[i], out_axes[i], 0, size);
    return builder_close(b, outputs, g->output_count);
}

/* The rule of a batched call, made from that of one sample when it is asked for. */
typedef struct batched_rule {
    attachment attachment;
    arena memory;
    layout layout;
} batched_rule;

static const graph *batch_on_demand(const attachment *self, const node_data *call) {
    const batched_rule *r = (const batched_rule *)self;
    type first = type_without_axis(call->results[0], 0);
    node_data sample = {
        .op = call->op, .result_count = 1, .results = &first}; /* all that a batched rule reads */
    return batch_at_front(self->inner->rule(self->inner, &sample), r->layout, call->results[0].shape[0]);
}

static void finish_batched_rule(void *finished) { arena_free(&((batched_rule *)finished)->memory); }

static const attachment *batched_rule_new(const attachment *sample, layout given);

static const attachment *copy_batched_rule(const attachment *self) {
    const batched_rule *r = (const batched_rule *)self;
    return batched_rule_new(self->inner->copy(self->inner), r->layout);
}

static const attachment *batched_rule_new(const attachment *sample, layout given) {
    batched_rule *r = counted_new(sizeof *r, finish_batched_rule);
    r->attachment.rule = batch_on_demand;
    r->attachment.copy = copy_batched_rule;
    r->attachment.inner = arena_hold(&r->memory, sample);
    r->layout = given;
    r->layout.batched = COPY(&r->memory, given.batched, given.count);
    if (given.axis_name) r->layout.axis_name = COPY(&r->memory, given.axis_name, strlen(given.axis_name) + 1);
    return &r->attachment;
}

static node batch_custom_call(builder *b, const node_data *call, const node *operands, layout given,
                              expr size) {
    custom_form form = custom_form_of(call);
    form.function = batch_at_front(form.function, given, size);
    form.rule = batch_at_front(form.rule, given, size);
    if (form.attached) form.attached = batched_rule_new(form.attached, given);
    return build_custom_call(b, form, operands);
}

/* A shared tangent is repeated first, so that transposition sums its cotangents. */
static node batch_linear_call(builder *b, const node_data *call, const node *operands, layout given,
                              expr size) {
    linear_form form = linear_form_of(call);
    node *spread = COPY(scratch(), operands, call->operand_count);
    for (int i = is_failed_call(call) ? 0 : form.fixed; i < call->operand_count; i++)
        if (!given.batched[i]) spread[i] = build_batch_at(b, spread[i], NOT_BATCHED, 0, size);
    if (is_failed_call(call)) {
        type *results = NEW(scratch(), type, call->result_count);
        for (int i = 0; i < call->result_count; i++) results[i] = type_with_axis(call->results[i], 0, size);
        return build_failed_call(b, call->attached, form.fixed, call->operand_count, spread,
                                 call->result_count, results);
    }
    given.count = form.fixed;
    form.forward = batch_at_front(form.forward, given, size);
    form.reverse = batch_at_front(form.reverse, given, size);
    return build_linear_call(b, form, spread);
}

node batch_call(builder *b, const node_data *call, const node *operands, const bool *batched, expr size,
                const char *axis_name) {
    bool is_custom = call->op == OP_custom_call;
    layout given = {call->operand_count, batched, is_custom, axis_name};
    return (is_custom ? batch_custom_call : batch_linear_call)(b, call, operands, given, size);
}
