/* Chooses the steps for a kernel: here for memory, control and uniform values. */
#include "backend/interp/chooser.h"

static bool can_make_in_place(const chooser *c, kvalue v, kvalue user) {
    v = c->sources[v];
    return is_arithmetic(c->code[v].op) && can_join(c, v, user) && user - v <= FARTHEST_MOVE;
}

/* Leaves a value in the tile `result`. Its first step does the writing. */
static void deliver(chooser *c, kvalue result, kvalue v, kvalue user) {
    if (can_make_in_place(c, v, user))
        choose_arithmetic(c, c->sources[v], result);
    else
        choose_copy(c, result, v);
}

/* The same, as memory holds it: a bool takes one byte. */
static void deliver_elements(chooser *c, kvalue result, kvalue v, kvalue user) {
    if (c->code[v].dtype != LW_BOOL)
        deliver(c, result, v, user);
    else
        add_with_lanes(c, step_of(cast_function(c, LW_U8, LW_BOOL), LW_U8, result, v), 1, 0);
}

static bool has_port(kernel_op op) { return op == K_LOAD || op == K_FILL || writes_port(op); }

/* A step of memory, with its place and its index. */
static step memory_step(chooser *c, const instruction *in, step_function *run, kvalue result) {
    kvalue place = has_port(in->op) ? c->first_port + (kvalue)in->immediate : use(c, in->operands[0]);
    kvalue index = index_operand(in);
    step s = step_of(run, in->dtype, result, place);
    s.size = dtype_size(in->dtype);
    const instruction *sum = &c->code[index];
    s.operand_dtype = sum->dtype;
    bool displaced = sum->uniform && sum->op == K_ADD && c->code[sum->operands[1]].op == K_CONSTANT;
    s.detail = (int64_t)(displaced               ? c->code[sum->operands[1]].immediate
                         : sum->op == K_CONSTANT ? sum->immediate
                                                 : 0);
    s.operands[1] = sum->op == K_CONSTANT ? c->zero : use(c, displaced ? sum->operands[0] : index);
    if (in->op == K_ACCUMULATE) s.op = reduction_op(c->d->k->ports[in->immediate]);
    return s;
}

/* A value whose cell points into a port when it can, and otherwise to a register. */
static void add_port_view(chooser *c, const instruction *in, step_function *run, kvalue view) {
    step s = memory_step(c, in, run, view);
    s.operands[2] = new_value(c, -1, s.size);
    c->d->values.items[view] = (step_value){-1, 0, s.operands[2]};
    add(c, s);
}

/* Where one store may overwrite what the next is made from, a view will not do. */
static void choose_load(chooser *c, kvalue v) {
    lw_dtype dtype = c->code[v].dtype;
    const kernel *k = c->d->k;
    bool copies = k->overwrites && k->count > 1 && k->instructions[k->count - 2].op == K_STORE;
    kvalue view = dtype == LW_BOOL || copies ? new_value(c, -1, 0) : v;
    step_function *convert = dtype == LW_BOOL ? cast_function(c, LW_BOOL, LW_U8) : copy_lanes;
    if (view != v) add(c, step_of(convert, dtype, v, view));
    add_port_view(c, &c->code[v], load_lanes, view);
}

static step_function *reduction_function(const chooser *c, kernel_op op, lw_dtype dtype) {
    if (dtype == LW_BOOL) return c->table->accumulate[op == K_AND ? K_MIN : K_MAX][LW_U8];
    return c->table->accumulate[op][dtype] ? c->table->accumulate[op][dtype]
                                           : c->table->accumulate[op][word_for(dtype)];
}

static void choose_store(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    kvalue stored = in->operands[1];
    step s = memory_step(c, in, store_lanes, NO_VALUE);
    if (in->op == K_ACCUMULATE) s.run = reduction_function(c, s.op, in->dtype);
    bool as_it_is = in->dtype != LW_BOOL && !is_uniform(c, stored) && !can_make_in_place(c, stored, v);
    s.operands[2] = as_it_is ? use(c, stored) : new_value(c, -1, s.size);
    add(c, s);
    if (as_it_is) return;
    deliver_elements(c, s.operands[2], stored, v);
    if (in->op == K_STORE) add_port_view(c, in, aim_at_port, s.operands[2]);
}

static void choose_array_access(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    kvalue row = new_value(c, -1, 0);
    int index = c->d->steps.count;
    if (in->op == K_WRITE) {
        deliver_elements(c, row, in->operands[2], v);
        mark(c, index, EFFECT_WRITE, in->operands[0]);
    } else if (in->dtype == LW_BOOL) {
        add(c, step_of(cast_function(c, LW_BOOL, LW_U8), LW_BOOL, v, row));
    } else {
        add(c, step_of(copy_lanes, in->dtype, v, row));
        mark(c, index, EFFECT_SNAPSHOT, in->operands[0]);
    }
    add(c, memory_step(c, in, locate_row, row))->effect = EFFECT_INVARIANT;
}

static void choose_gather(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    kvalue elements = in->dtype == LW_BOOL ? new_register(c, LW_U8) : v;
    if (elements != v) add(c, step_of(cast_function(c, LW_BOOL, LW_U8), LW_BOOL, v, elements));
    add(c, memory_step(c, in, in->op == K_LOAD ? gather_port : gather_array, elements));
}

static void choose_scatter(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    bool writes = in->op == K_WRITE;
    kvalue stored = in->operands[1 + writes];
    step s = memory_step(c, in, writes ? scatter_array : scatter_partials, NO_VALUE);
    bool as_it_is = in->dtype != LW_BOOL && !is_uniform(c, stored);
    s.operands[2] = as_it_is ? use(c, stored) : new_value(c, -1, s.size);
    add(c, s);
    if (writes) mark(c, c->d->steps.count - 1, EFFECT_WRITE, in->operands[0]);
    if (!as_it_is) deliver_elements(c, s.operands[2], stored, v);
}

static void choose_varying(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    int index = c->d->steps.count;
    switch (in->op) {
    case K_LANE: add(c, step_like(in, number_lanes, v)); break;
    case K_RARE: add_with_lanes(c, step_like(in, rare_lanes, v), MAX_OPERANDS, 0); break;
    case K_LOAD: choose_load(c, v); break;
    case K_STORE:
    case K_ACCUMULATE: choose_store(c, v); break;
    case K_READ:
    case K_WRITE: choose_array_access(c, v); break;
    case K_VARIABLE: deliver(c, v, in->operands[0], v); break;
    case K_GET:
        choose_copy(c, v, in->operands[0]);
        mark(c, index, EFFECT_SNAPSHOT, in->operands[0]);
        break;
    case K_SET:
        deliver(c, use(c, in->operands[0]), in->operands[1], v);
        mark(c, index, EFFECT_WRITE, in->operands[0]);
        break;
    default: choose_arithmetic(c, v, v);
    }
}

static step uniform_step(chooser *c, kvalue v) {
    static step_function *const functions[KERNEL_OP_COUNT] = {
        [K_PARAMETER] = get_parameter, [K_LANE] = get_lane,      [K_RARE] = rare_scalar,
        [K_LOAD] = load_scalar,        [K_STORE] = store_scalar, [K_ACCUMULATE] = accumulate_scalar,
        [K_READ] = read_scalar,        [K_WRITE] = write_scalar, [K_VARIABLE] = copy_scalar,
        [K_GET] = copy_scalar};
    const instruction *in = &c->code[v];
    int count = kernel_ops[in->op].operand_count;
    if (in->op == K_SET)
        return step_of(copy_scalar, in->dtype, use(c, in->operands[0]), use(c, in->operands[1]));
    if (in->op == K_LOAD || in->op == K_READ) return memory_step(c, in, functions[in->op], v);
    if (in->op == K_WRITE || writes_port(in->op)) {
        step s = memory_step(c, in, functions[in->op], NO_VALUE);
        s.operands[2] = use(c, in->operands[count - 1]);
        return s;
    }
    step s = step_like(in, functions[in->op], v);
    for (int j = 0; j < count; j++) s.operands[j] = use(c, in->operands[j]);
    if (!is_arithmetic(in->op)) return s;
    s.operand_dtype = c->code[in->operands[count - 1]].dtype;
    s.run = scalar_arithmetic(in->op, s.operand_dtype);
    return s;
}

static void choose_transfer(chooser *c, const instruction *in) {
    step s = memory_step(c, in, in->op == K_FILL ? fill_array : drain_array, NO_VALUE);
    s.operands[2] = use(c, in->operands[0]);
    s.operands[3] = use(c, in->operands[2]);
    add(c, s);
    if (in->op == K_FILL) mark(c, c->d->steps.count - 1, EFFECT_WRITE, in->operands[0]);
}

static void choose_uniform(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    int index = c->d->steps.count;
    add(c, uniform_step(c, v));
    if (in->op == K_GET || in->op == K_SET)
        mark(c, index, in->op == K_GET ? EFFECT_SNAPSHOT : EFFECT_WRITE, in->operands[0]);
    else if (is_pure(in->op) && !c->d->by_lane)
        mark(c, index, EFFECT_INVARIANT, NO_VALUE);
}

/* The END of an IF is a step with no function. Each step's `op` says which instruction it is. */
static void choose_control(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    kvalue last = in->operands[in->op == K_WHILE];
    step s = step_of(NULL, in->dtype, NO_VALUE, NO_VALUE);
    if (in->op == K_LOOP) {
        s = step_of(begin_loop, LW_I64, v, use(c, last));
    } else if (in->op != K_END) {
        s = step_of(is_uniform(c, last) ? jump_unless : jump_unless_any, LW_BOOL, NO_VALUE, use(c, last));
    } else if (c->code[last].op == K_LOOP) {
        s = step_of(end_loop, LW_I64, NO_VALUE, last);
        s.operands[1] = use(c, c->code[last].operands[0]);
    }
    s.op = in->op;
    add(c, s);
}

static void choose(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    step s = step_of(NULL, in->dtype, v, NO_VALUE);
    switch (in->op) {
    case K_CONSTANT: c->d->values.items[v].cell = constant_cell(c, in->immediate); break;
    case K_FILL:
    case K_DRAIN: choose_transfer(c, in); break;
    case K_ARRAY:
        s.run = locate_array;
        s.detail = in->offset;
        add(c, s)->effect = EFFECT_INVARIANT;
        break;
    case K_LOOP:
    case K_WHILE:
    case K_IF:
    case K_END: choose_control(c, v); break;
    default:
        if (is_uniform(c, v))
            choose_uniform(c, v);
        else if (has_varying_index(c->code, in))
            (in->op == K_LOAD || in->op == K_READ ? choose_gather : choose_scatter)(c, v);
        else
            choose_varying(c, v);
    }
}

static bool only_renames(const instruction *code, const instruction *in) {
    if (in->op != K_CAST) return in->op == K_BITCAST;
    lw_dtype from = code[in->operands[0]].dtype;
    return dtype_is(from, KIND_INTEGER) && dtype_is(in->dtype, KIND_INTEGER) &&
           dtype_size(from) == dtype_size(in->dtype);
}

static void survey(chooser *c) {
    for (kvalue v = 0, stretch = 0; v < c->d->k->count; v++) {
        const instruction *in = &c->code[v];
        if (is_control(in->op)) stretch = v;
        c->stretches[v] = stretch;
        c->sources[v] = only_renames(c->code, in) ? c->sources[in->operands[0]] : v;
        for (int j = 0; j < kernel_ops[in->op].operand_count && c->sources[v] == v; j++)
            c->use_counts[c->sources[in->operands[j]]]++;
        new_value(c, -1, is_uniform(c, v) || in->op == K_ARRAY ? 0 : register_size(in->dtype));
    }
}

void choose_steps(decoding *d, const vector_steps *table) {
    int count = d->k->count;
    chooser c = {d,
                 table,
                 d->k->instructions,
                 .sources = NEW(scratch(), kvalue, count),
                 .stretches = NEW(scratch(), kvalue, count),
                 .use_counts = NEW(scratch(), int, count),
                 .wanted = NEW(scratch(), bool, count),
                 .first_port = count};
    /* Room for the usual case, since growing would touch twice the memory. */
    d->steps.items = NEW(scratch(), chosen_step, d->steps.capacity = count + count / 8);
    d->values.items = NEW(scratch(), step_value, d->values.capacity = count + count / 2);
    survey(&c);
    for (int i = 0; i < d->k->port_count; i++) new_value(&c, 2 * i, 0);
    c.zero = new_constant(&c, 0);
    for (kvalue v = count - 1; v >= 0; v--) {
        kernel_op op = c.code[v].op;
        if (c.wanted[v] || writes_port(op) || writes_storage(op) || is_control(op)) choose(&c, v);
    }
    for (int i = 0, j = d->steps.count - 1; i < j; i++, j--) {
        chosen_step later = d->steps.items[i];
        d->steps.items[i] = d->steps.items[j];
        d->steps.items[j] = later;
    }
}
