/* The builder: sharing, scopes and uniformity, and every instruction that is not arithmetic. */
#include "kernel/draft.h"

kbuilder *kbuilder_new(bool single, bool has_fma) {
    kbuilder *b = NEW(scratch(), kbuilder, 1);
    *b = (kbuilder){.memory = scratch(), .single = single, .has_fma = has_fma, .open_loop = NO_VALUE};
    for (int i = 0; i < DTYPE_COUNT; i++) b->zeros[i] = NO_VALUE;
    return b;
}

bool k_has_fma(const kbuilder *b) { return b->has_fma; }

int k_count(const kbuilder *b) { return b->instructions.count; }

instruction k_instruction(const kbuilder *b, kvalue v) { return *definition(b, v); }

lw_dtype k_dtype(const kbuilder *b, kvalue v) { return definition(b, v)->dtype; }

bool k_is_constant(const kbuilder *b, kvalue v, scalar *value) {
    const instruction *in = definition(b, v);
    if (in->op != K_CONSTANT && in->op != K_ZERO) return false;
    if (value) *value = in->immediate;
    return true;
}

static bool in_scope(const kbuilder *b, kvalue v) {
    kvalue loop = b->scopes.items[v].loop;
    return loop == NO_VALUE || b->scopes.items[loop].changed == NO_VALUE;
}

static bool is_uniform(const kbuilder *b, const instruction *in) {
    if (b->single || in->op == K_LOOP || in->op == K_END) return true;
    if (!is_pure(in->op) || in->op == K_LANE) return false;
    if (in->op == K_LOAD)
        return !b->ports.items[in->immediate].stride && b->ports.items[in->immediate].stride_parameter < 0;
    EACH_OPERAND (j, in)
        if (!b->instructions.items[in->operands[j]].uniform) return false;
    return true;
}

static kvalue emit(kbuilder *b, instruction in) {
    EACH_OPERAND (j, &in) ENSURE(in_scope(b, in.operands[j]));
    in.uniform = is_uniform(b, &in);
    kvalue v = b->instructions.count;
    bool everywhere = is_pure(in.op) && in.operands[0] == NO_VALUE;
    RESERVE(b->memory, &b->instructions);
    PUSH(b->memory, &b->scopes, (value_scope){everywhere ? NO_VALUE : b->open_loop, NO_VALUE});
    PUSH(b->memory, &b->instructions, in);
    if (writes_storage(in.op) || in.op == K_END) b->scopes.items[in.operands[0]].changed = v;
    return v;
}

/* A read from before the open loop will not do, since the rest of that loop may yet write. */
static bool still_holds(const kbuilder *b, kvalue v) {
    const instruction *in = &b->instructions.items[v];
    if (is_pure(in->op)) return in_scope(b, v);
    return b->scopes.items[v].loop == b->open_loop && b->scopes.items[in->operands[0]].changed < v;
}

kvalue intern_instruction(kbuilder *b, instruction in) {
    uint64_t hash = hash_instruction(&in);
    uint32_t probes = 0;
    for (kvalue v; (v = table_next(&b->interned, hash, &probes)) >= 0;) {
        if (!same_instruction(&b->instructions.items[v], &in)) continue;
        if (still_holds(b, v)) return v;
        /* It takes the stale one's slot, or a variable that is read and set in turn would cost n^2. */
        v = emit(b, in);
        b->interned.slots[((uint32_t)hash + probes - 1) & (b->interned.capacity - 1)].entry = v + 1;
        return v;
    }
    kvalue v = emit(b, in);
    table_add(b->memory, &b->interned, hash, v);
    return v;
}

static instruction with_immediate(kernel_op op, lw_dtype dtype, uint64_t immediate, kvalue x, kvalue y) {
    return (instruction){
        .op = op, .dtype = dtype, .operands = {x, y, NO_VALUE, NO_VALUE}, .immediate = immediate};
}

static kvalue leaf(kbuilder *b, kernel_op op, lw_dtype dtype, uint64_t immediate) {
    return intern_instruction(b, with_immediate(op, dtype, immediate, NO_VALUE, NO_VALUE));
}

kvalue k_constant(kbuilder *b, lw_dtype dtype, scalar value) {
    ENSURE(dtype_valid(dtype) && (dtype == LW_BOOL ? value <= 1 : value / 2 < sign_bit(dtype)));
    return leaf(b, K_CONSTANT, dtype, value);
}

kvalue k_int(kbuilder *b, lw_dtype dtype, int64_t value) {
    return k_constant(b, dtype, scalar_of_int(dtype, value));
}

kvalue k_real(kbuilder *b, lw_dtype dtype, double value) {
    return k_constant(b, dtype, scalar_of_double(dtype, value));
}

kvalue k_zero(kbuilder *b, lw_dtype dtype) {
    ENSURE(dtype_valid(dtype));
    if (b->zeros[dtype] == NO_VALUE) b->zeros[dtype] = leaf(b, K_ZERO, dtype, 0);
    return b->zeros[dtype];
}

kvalue k_parameter(kbuilder *b, int index) {
    ENSURE(index >= 0);
    b->parameter_count = MAX(b->parameter_count, index + 1);
    return leaf(b, K_PARAMETER, LW_I64, (uint64_t)index);
}

kvalue k_lane(kbuilder *b) { return b->single ? k_int(b, LW_I64, 0) : leaf(b, K_LANE, LW_I64, 0); }

static int routine_index(kbuilder *b, routine_body *body, lw_dtype dtype) {
    for (int i = 0; i < b->routines.count; i++)
        if (b->routines.items[i].body == body && b->routines.items[i].dtype == dtype) return i;
    kbuilder *inner = kbuilder_new(true, b->has_fma);
    inner->memory = b->memory;
    inner->in_routine = true;
    kvalue x = leaf(inner, K_ARGUMENT, dtype, 0), y = leaf(inner, K_ARGUMENT, dtype, 1);
    kvalue result = without_zero(inner, body(inner, x, y));
    ENSURE(k_dtype(inner, result) == dtype);
    routine code = finish_routine(inner, result);
    PUSH(b->memory, &b->routines, (draft_routine){body, dtype, code});
    return b->routines.count - 1;
}

kvalue k_rare(kbuilder *b, kvalue condition, kvalue usual, routine_body *body, kvalue x, kvalue y) {
    lw_dtype dtype = k_dtype(b, usual);
    ENSURE(!b->in_routine && k_dtype(b, condition) == LW_BOOL);
    ENSURE(k_dtype(b, x) == dtype && k_dtype(b, y) == dtype);
    scalar taken = 0, arguments[2] = {0};
    bool decided = k_is_constant(b, condition, &taken);
    if (decided && !taken) return usual;
    int index = routine_index(b, body, dtype);
    if (decided && k_is_constant(b, x, &arguments[0]) && k_is_constant(b, y, &arguments[1]))
        return k_constant(b, dtype,
                          evaluate_routine(&b->routines.items[index].code, arguments[0], arguments[1]));
    instruction in = {K_RARE, dtype, .operands = {condition, usual, x, y}, .immediate = (uint64_t)index};
    EACH_OPERAND (j, &in) in.operands[j] = without_zero(b, in.operands[j]);
    return intern_instruction(b, in);
}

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
    ENSURE(definition(b, v)->dtype == LW_I64 && definition(b, v)->uniform);
    return without_zero(b, v);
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
    ENSURE(p.role != PORT_IN);
    index = as_index(b, index);
    v = as_element(b, v, p.dtype);
    emit(b, with_immediate(p.role == PORT_OUT ? K_STORE : K_ACCUMULATE, p.dtype, port_index, index, v));
}

kvalue k_array(kbuilder *b, lw_dtype dtype, int64_t length) {
    ENSURE(dtype_valid(dtype) && length >= 0);
    return emit(b, with_immediate(K_ARRAY, dtype, (uint64_t)length, NO_VALUE, NO_VALUE));
}

kvalue k_read(kbuilder *b, kvalue array, kvalue index) {
    lw_dtype dtype = storage_dtype(b, array, K_ARRAY);
    return intern_instruction(b, make_instruction(K_READ, dtype, array, as_index(b, index), NO_VALUE));
}

void k_write(kbuilder *b, kvalue array, kvalue index, kvalue v) {
    lw_dtype dtype = storage_dtype(b, array, K_ARRAY);
    index = as_index(b, index);
    emit(b, make_instruction(K_WRITE, dtype, array, index, as_element(b, v, dtype)));
}

static void transfer(kbuilder *b, kernel_op op, kvalue array, int port_index, kvalue start) {
    port p = port_at(b, port_index);
    ENSURE(p.role == (op == K_FILL ? PORT_IN : PORT_OUT) && p.dtype == storage_dtype(b, array, K_ARRAY));
    emit(b, with_immediate(op, p.dtype, port_index, array, as_index(b, start)));
}

void k_fill(kbuilder *b, kvalue array, int port_index, kvalue start) {
    transfer(b, K_FILL, array, port_index, start);
}

void k_drain(kbuilder *b, kvalue array, int port_index, kvalue start) {
    transfer(b, K_DRAIN, array, port_index, start);
}

kvalue k_variable(kbuilder *b, kvalue initial) {
    lw_dtype dtype = k_dtype(b, initial);
    return emit(b, make_instruction(K_VARIABLE, dtype, without_zero(b, initial), NO_VALUE, NO_VALUE));
}

kvalue k_get(kbuilder *b, kvalue variable) {
    lw_dtype dtype = storage_dtype(b, variable, K_VARIABLE);
    return intern_instruction(b, make_instruction(K_GET, dtype, variable, NO_VALUE, NO_VALUE));
}

void k_set(kbuilder *b, kvalue variable, kvalue v) {
    lw_dtype dtype = storage_dtype(b, variable, K_VARIABLE);
    emit(b, make_instruction(K_SET, dtype, variable, as_element(b, v, dtype), NO_VALUE));
}

kvalue k_loop(kbuilder *b, kvalue count) {
    scalar trips = 1;
    k_is_constant(b, count, &trips);
    ENSURE((int64_t)trips >= 1);
    kvalue loop = emit(b, make_instruction(K_LOOP, LW_I64, as_index(b, count), NO_VALUE, NO_VALUE));
    b->open_loop = loop;
    return loop;
}

void k_end(kbuilder *b, kvalue loop) {
    ENSURE(loop != NO_VALUE && loop == b->open_loop);
    emit(b, make_instruction(K_END, LW_I64, loop, NO_VALUE, NO_VALUE));
    b->open_loop = b->scopes.items[loop].loop;
    b->scopes.items[loop].loop = loop; /* its counter ends with it */
}
