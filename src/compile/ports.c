/* Ports, parameters, and the choice between loading elements one by one and transposing whole samples. */
#include "compile/ports.h"

#include <stdlib.h>

#include "compile/transfer.h"

static int parameter_for(ports *outside, expr size) {
    for (int i = 0; i < outside->parameters.count; i++)
        if (expr_same(outside->parameters.items[i], size)) return i;
    PUSH(scratch(), &outside->parameters, size);
    return outside->parameters.count - 1;
}

kvalue size_value(ports *outside, expr size) {
    if (expr_is_constant(size)) return k_int(outside->builder, LW_I64, size.value);
    return k_parameter(outside->builder, parameter_for(outside, size));
}

/* A power of two exactly would put all such arrays in the same sets of a cache. */
int64_t room_for(expr elements) {
    if (expr_is_constant(elements)) return elements.value;
    int64_t room = 1;
    while (room - room / 5 < elements.value && room < INT64_MAX / 4) room *= 2;
    return expr_decide(expr_le(elements, expr_int(room))) ? room + 8 : expr_fix(elements);
}

expr lane_stride(const planner *p, int reader, const access *a) {
    for (int axis = 0; axis < planned(p, reader)->depth; axis++)
        if (p->sites[reader].levels[axis] == LANES) return walk_stride(planned(p, a->source), a->walks[axis]);
    return expr_int(0);
}

bool indexes_at_run_time(const planner *p, int reader, const access *a) {
    bool loops = copies_in_loops(p, reader, a);
    for (int axis = 0; axis < planned(p, reader)->depth; axis++)
        if (a->walks[axis].axis != NO_AXIS && (loops || p->sites[reader].levels[axis] != UNROLLED))
            return true;
    return !expr_is_constant(access_offset(planned(p, a->source), a));
}

bool needs_port(const planner *p, int reader, const access *a) {
    const statement *source = planned(p, a->source);
    if (source->kind == STATEMENT_TABLE) return indexes_at_run_time(p, reader, a);
    return source->kind == STATEMENT_INPUT ||
           (is_computed(source) && p->sites[a->source].kernel != p->sites[reader].kernel);
}

int add_port(ports *outside, lw_dtype dtype, port_role role, expr stride) {
    port made = {dtype, role, stride.value, -1};
    if (!expr_is_constant(stride)) made.stride = 0, made.stride_parameter = parameter_for(outside, stride);
    return k_port(outside->builder, made);
}

gateway *gateway_for(ports *outside, int index, expr stride, port_role role) {
    uint64_t hash = hash_mix(expr_hash(stride), (uint64_t)index);
    TABLE_EACH (known, &outside->index, hash) {
        gateway *found = &outside->gateways.items[known];
        if (found->statement == index && expr_same(found->stride, stride)) return found;
    }
    int number = add_port(outside, planned(outside->planner, index)->dtype, role, stride);
    ENSURE(number == outside->gateways.count);
    PUSH(scratch(), &outside->gateways,
         (gateway){.statement = index, .stride = stride, .port = number, .array = NO_VALUE});
    table_add(scratch(), &outside->index, hash, number);
    return &outside->gateways.items[number];
}

static gateway *input_gateway(ports *outside, int reader, const access *a) {
    if (!needs_port(outside->planner, reader, a)) return NULL;
    return gateway_for(outside, a->source, lane_stride(outside->planner, reader, a), PORT_IN);
}

static void survey_access(const planner *p, int reader, const access *a, gateway *way) {
    const statement *source = planned(p, a->source);
    expr low = access_offset(source, a), high = low;
    double reads = 1;
    for (int axis = 0; axis < planned(p, reader)->depth; axis++) {
        if (p->sites[reader].levels[axis] == LANES) continue;
        expr stride = walk_stride(source, a->walks[axis]), extent = a->walks[axis].extent;
        expr *end = stride.value < 0 ? &low : &high;
        *end = expr_add(*end, expr_mul(stride, expr_sub(extent, expr_int(1))));
        if (stride.value) reads *= (double)extent.value;
    }
    way->low = way->reads ? expr_min(way->low, low) : low;
    way->high = way->reads ? expr_max(way->high, high) : high;
    way->reads += reads;
}

void survey_inputs(ports *outside, fused members) {
    for (int i = 0; i < members.count; i++) {
        const statement *s = planned(outside->planner, members.members[i]);
        for (int k = 0; k < s->operand_count; k++) {
            gateway *way = input_gateway(outside, members.members[i], &s->operands[k]);
            if (way) survey_access(outside->planner, members.members[i], &s->operands[k], way);
        }
    }
}

/* Staging is right at any size, so this leaves no guard. */
static bool is_dense(const gateway *way) {
    int64_t span = way->high.value - way->low.value + 1;
    return span <= llabs(way->stride.value) && span > 1 && (double)span <= GATHER_COST * way->reads;
}

static void stage(ports *outside, gateway *way) {
    kbuilder *b = outside->builder;
    lw_dtype dtype = planned(outside->planner, way->statement)->dtype;
    expr span = expr_add(expr_sub(way->high, way->low), expr_int(1));
    cursor from = cursor_new(CURSOR_PORT, dtype, 0), to = cursor_new(CURSOR_ARRAY, dtype, 0);
    from.port = way->port;
    cursor_advance(b, &from, size_value(outside, way->low));
    to.array = way->array = k_array(b, dtype, room_for(span));
    emit_run(b, from, to, size_value(outside, span));
}

void stage_inputs(ports *outside, fused group) {
    for (int i = 0; i < group.count; i++) {
        const statement *s = planned(outside->planner, group.members[i]);
        for (int k = 0; k < s->operand_count; k++) {
            gateway *way = input_gateway(outside, group.members[i], &s->operands[k]);
            if (way && way->array == NO_VALUE && is_dense(way)) stage(outside, way);
        }
    }
}
