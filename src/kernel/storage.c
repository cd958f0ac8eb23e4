/* The builder's ports, arrays and variables. A read gives the value that was written, where that is sure. */
#include "kernel/draft.h"

int k_port(kbuilder *b, port p) {
    ENSURE(dtype_valid(p.dtype) && p.stride_parameter >= -1);
    if (b->single) p.stride_parameter = -1;
    if (b->single || p.stride_parameter >= 0) p.stride = 0;
    b->parameter_count = MAX(b->parameter_count, p.stride_parameter + 1);
    PUSH(b->memory, &b->ports, p);
    return b->ports.count - 1;
}

static port port_at(const kbuilder *b, int index) {
    ENSURE(index >= 0 && index < b->ports.count);
    return b->ports.items[index];
}

static kvalue as_index(kbuilder *b, kvalue v) {
    ENSURE(k_dtype(b, v) == LW_I64 || k_dtype(b, v) == LW_I32);
    return without_zero(b, definition(b, v)->uniform ? k_cast(b, v, LW_I64) : v);
}

static kvalue as_element(kbuilder *b, kvalue v, lw_dtype dtype) {
    ENSURE(k_dtype(b, v) == dtype);
    return without_zero(b, v);
}

static lw_dtype storage_dtype(const kbuilder *b, kvalue storage, kernel_op kind) {
    ENSURE(definition(b, storage)->op == kind);
    return k_dtype(b, storage);
}

kvalue k_load(kbuilder *b, int port_index, kvalue index) {
    port p = port_at(b, port_index);
    ENSURE(p.role == PORT_IN);
    return intern_instruction(b, with_immediate(K_LOAD, p.dtype, port_index, as_index(b, index), NO_VALUE));
}

void k_store(kbuilder *b, int port_index, kvalue index, kvalue v) {
    port p = port_at(b, port_index);
    ENSURE(p.role != PORT_IN && (p.role != PORT_OUT || definition(b, index)->uniform));
    index = as_index(b, index);
    v = as_element(b, v, p.dtype);
    emit_instruction(
        b, with_immediate(p.role == PORT_OUT ? K_STORE : K_ACCUMULATE, p.dtype, port_index, index, v));
}

void k_prefetch(kbuilder *b, int port_index, kvalue index) {
    lw_dtype dtype = port_at(b, port_index).dtype;
    emit_instruction(b, with_immediate(K_PREFETCH, dtype, port_index, as_index(b, index), NO_VALUE));
}

kvalue k_array(kbuilder *b, lw_dtype dtype, int64_t length) {
    ENSURE(dtype_valid(dtype) && length >= 0);
    return emit_instruction(b, with_immediate(K_ARRAY, dtype, (uint64_t)length, NO_VALUE, NO_VALUE));
}

typedef struct element_search {
    uint64_t hash;
    uint32_t probes;
    kvalue write; /* the latest at that constant index, or NO_VALUE */
} element_search;

static element_search find_element(const kbuilder *b, kvalue array, kvalue index) {
    element_search s = {.hash = hash_mix(hash_mix(0, (uint64_t)array), (uint64_t)index)};
    while ((s.write = table_next(&b->written, s.hash, &s.probes)) >= 0) {
        const kvalue *operands = definition(b, s.write)->operands;
        if (operands[0] == array && operands[1] == index) return s;
    }
    s.write = NO_VALUE;
    return s;
}

/* The latest write that may have touched an element, or NO_VALUE. */
static kvalue latest_write(const kbuilder *b, kvalue array, kvalue index) {
    value_scope history = b->scopes.items[array];
    if (!k_is_constant(b, index, NULL)) return history.changed;
    kvalue exact = find_element(b, array, index).write;
    return MAX(exact, history.disturbed);
}

kvalue k_read(kbuilder *b, kvalue array, kvalue index) {
    lw_dtype dtype = storage_dtype(b, array, K_ARRAY);
    index = as_index(b, index);
    kvalue write = latest_write(b, array, index);
    if (write != NO_VALUE && ran_in_this_trip(b, write)) {
        const instruction *in = definition(b, write);
        if (in->op == K_WRITE && in->operands[1] == index && !in->immediate) return in->operands[2];
    }
    return intern_instruction(b, make_instruction(K_READ, dtype, array, index, NO_VALUE));
}

void k_write(kbuilder *b, kvalue array, kvalue index, kvalue v) {
    lw_dtype dtype = storage_dtype(b, array, K_ARRAY);
    index = as_index(b, index);
    kvalue write =
        emit_instruction(b, make_instruction(K_WRITE, dtype, array, index, as_element(b, v, dtype)));
    if (!k_is_constant(b, index, NULL)) {
        b->scopes.items[array].disturbed = write;
        return;
    }
    element_search earlier = find_element(b, array, index);
    if (earlier.write == NO_VALUE)
        table_add(b->memory, &b->written, earlier.hash, write);
    else
        table_replace(&b->written, earlier.hash, earlier.probes, write);
}

kvalue k_read_along(kbuilder *b, kvalue array, kvalue index, int64_t stride) {
    if (!stride) return k_read(b, array, index);
    lw_dtype dtype = storage_dtype(b, array, K_ARRAY);
    return intern_instruction(b, with_immediate(K_READ, dtype, (uint64_t)stride, array, as_index(b, index)));
}

void k_write_along(kbuilder *b, kvalue array, kvalue index, int64_t stride, kvalue v) {
    if (!stride) {
        k_write(b, array, index, v);
        return;
    }
    lw_dtype dtype = storage_dtype(b, array, K_ARRAY);
    instruction in = with_immediate(K_WRITE, dtype, (uint64_t)stride, array, as_index(b, index));
    in.operands[2] = as_element(b, v, dtype);
    kvalue write = emit_instruction(b, in);
    b->scopes.items[array].disturbed = write;
}

static void transfer(kbuilder *b, kernel_op op, kvalue array, int port_index, kvalue start, kvalue count) {
    port p = port_at(b, port_index);
    ENSURE(p.role == (op == K_FILL ? PORT_IN : PORT_OUT) && p.dtype == storage_dtype(b, array, K_ARRAY));
    if (count == NO_VALUE) count = k_int(b, LW_I64, (int64_t)definition(b, array)->immediate);
    ENSURE(definition(b, start)->uniform && definition(b, count)->uniform);
    instruction in = with_immediate(op, p.dtype, port_index, array, as_index(b, start));
    in.operands[2] = as_index(b, count);
    kvalue v = emit_instruction(b, in);
    if (op == K_FILL) b->scopes.items[array].disturbed = v;
}

void k_fill(kbuilder *b, kvalue array, int port_index, kvalue start, kvalue count) {
    transfer(b, K_FILL, array, port_index, start, count);
}

void k_drain(kbuilder *b, kvalue array, int port_index, kvalue start, kvalue count) {
    transfer(b, K_DRAIN, array, port_index, start, count);
}

static kvalue new_variable(kbuilder *b, kvalue initial, bool uniform) {
    lw_dtype dtype = k_dtype(b, initial);
    ENSURE(!uniform || definition(b, initial)->uniform);
    return emit_instruction(b,
                            with_immediate(K_VARIABLE, dtype, uniform, without_zero(b, initial), NO_VALUE));
}

kvalue k_variable(kbuilder *b, kvalue initial) { return new_variable(b, initial, b->by_rows); }

kvalue k_uniform_variable(kbuilder *b, kvalue initial) { return new_variable(b, initial, true); }

kvalue k_get(kbuilder *b, kvalue variable) {
    lw_dtype dtype = storage_dtype(b, variable, K_VARIABLE);
    kvalue write = MAX(variable, b->scopes.items[variable].changed);
    if (ran_in_this_trip(b, write)) return definition(b, write)->operands[write != variable];
    return intern_instruction(b, make_instruction(K_GET, dtype, variable, NO_VALUE, NO_VALUE));
}

void k_set(kbuilder *b, kvalue variable, kvalue v) {
    lw_dtype dtype = storage_dtype(b, variable, K_VARIABLE);
    instruction given = *definition(b, v);
    ENSURE(given.uniform || !definition(b, variable)->uniform);
    bool unchanged = given.op == K_GET && given.operands[0] == variable && ran_in_this_trip(b, v) &&
                     b->scopes.items[variable].changed < v;
    if (!unchanged)
        emit_instruction(b, make_instruction(K_SET, dtype, variable, as_element(b, v, dtype), NO_VALUE));
}

void k_total(kbuilder *b, kvalue variable, port_role role, kvalue v) {
    lw_dtype dtype = storage_dtype(b, variable, K_VARIABLE);
    kernel_op op = reduction_op((port){dtype, role, 0, -1});
    emit_instruction(b, with_immediate(K_TOTAL, dtype, op, variable, as_element(b, v, dtype)));
}
