/* Ports, parameters, and the choice between loading elements one by one and transposing whole samples. */
#include "compile/ports.h"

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
    PUSH(
        scratch(), &outside->gateways,
        (gateway){.statement = index, .stride = stride, .port = number, .low = INT64_MAX, .array = NO_VALUE});
    table_add(scratch(), &outside->index, hash, number);
    return &outside->gateways.items[number];
}

static gateway *input_gateway(ports *outside, int reader, const access *a) {
    if (!needs_port(outside->planner, reader, a)) return NULL;
    return gateway_for(outside, a->source, lane_stride(outside->planner, reader, a), PORT_IN);
}

static void survey_access(const planner *p, int reader, const access *a, gateway *way) {
    const statement *source = planned(p, a->source);
    expr offset = access_offset(source, a);
    int64_t low = offset.value, high = offset.value;
    double reads = 1;
    way->unbounded |= !expr_is_constant(offset);
    for (int axis = 0; axis < planned(p, reader)->depth; axis++) {
        if (p->sites[reader].levels[axis] == LANES) continue;
        expr stride = walk_stride(source, a->walks[axis]);
        int64_t extent = expr_fix(a->walks[axis].extent);
        way->unbounded |= !expr_is_constant(stride);
        *(stride.value < 0 ? &low : &high) += stride.value * (extent - 1);
        if (stride.value) reads *= (double)extent;
    }
    way->low = MIN(way->low, low);
    way->high = MAX(way->high, high);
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

static bool is_dense(const gateway *way) {
    int64_t span = way->high - way->low + 1;
    bool apart = expr_is_constant(way->stride) && span <= MAX(way->stride.value, -way->stride.value);
    return apart && !way->unbounded && span > 1 && (double)span <= GATHER_COST * way->reads;
}

void stage_inputs(ports *outside, fused group) {
    kbuilder *b = outside->builder;
    for (int i = 0; i < group.count; i++) {
        const statement *s = planned(outside->planner, group.members[i]);
        for (int k = 0; k < s->operand_count; k++) {
            gateway *way = input_gateway(outside, group.members[i], &s->operands[k]);
            if (!way || way->array != NO_VALUE || !is_dense(way)) continue;
            way->array =
                k_array(b, planned(outside->planner, way->statement)->dtype, way->high - way->low + 1);
            k_fill(b, way->array, way->port, k_int(b, LW_I64, way->low));
        }
    }
}
