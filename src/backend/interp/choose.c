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
    if (!has_port(in->op) && in->immediate) s.operands[3] = new_constant(c, in->immediate);
    return s;
}

/* A value whose cell points into a port when it can, and otherwise to a register. */
static void add_port_view(chooser *c, const instruction *in, step_function *run, kvalue view) {
    step s = memory_step(c, in, run, view);
    s.operands[2] = new_value(c, -1, s.size);
    c->d->values.items[view] = (step_value){-1, 0, s.operands[2]};
    add(c, s);
}

/* Whether the rest of a read's sweep writes its array. */
static bool is_overwritten(const chooser *c, kvalue read) {
    for (const instruction *in = &c->code[read]; in->op != K_END; in++)
        if (in->op == K_WRITE && in->operands[0] == c->code[read].operands[0]) return true;
    return false;
}

/* Where one store may overwrite what the next is made from, a view will not do. */
static void choose_load(chooser *c, kvalue v) {
    lw_dtype dtype = c->code[v].dtype;
    const kernel *k = c->d->k;
    bool from_port = c->code[v].op == K_LOAD;
    bool copies = from_port ? k->overwrites && k->count > 1 && k->instructions[k->count - 2].op == K_STORE
                            : is_overwritten(c, v);
    kvalue view = dtype == LW_BOOL || copies ? new_value(c, -1, 0) : v;
    step_function *convert = dtype == LW_BOOL ? cast_function(c, LW_BOOL, LW_U8) : copy_lanes;
    if (view != v) add(c, step_of(convert, dtype, v, view));
    add_port_view(c, &c->code[v], from_port ? load_lanes : load_along, view);
}

static step_function *reduction_function(const chooser *c, kernel_op op, lw_dtype dtype) {
    if (dtype == LW_BOOL) return c->table->accumulate[op == K_AND ? K_MIN : K_MAX][LW_U8];
    return c->table->accumulate[op][dtype] ? c->table->accumulate[op][dtype]
                                           : c->table->accumulate[op][word_for(dtype)];
}

static void choose_store(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    bool to_port = in->op != K_WRITE;
    kvalue stored = in->operands[to_port ? 1 : 2];
    step s = memory_step(c, in, to_port ? store_lanes : store_along, NO_VALUE);
    if (in->op == K_ACCUMULATE) s.run = reduction_function(c, s.op, in->dtype);
    bool as_it_is = in->dtype != LW_BOOL && !is_uniform(c, stored) && !can_make_in_place(c, stored, v);
    s.operands[2] = as_it_is ? use(c, stored) : new_value(c, -1, s.size);
    add(c, s);
    if (as_it_is) return;
    deliver_elements(c, s.operands[2], stored, v);
    if (in->op != K_ACCUMULATE) add_port_view(c, in, to_port ? aim_at_port : aim_along, s.operands[2]);
}

/* A tile for the terms of a reduction, as memory holds them. Unless they are there already, the caller
 * delivers them. */
static kvalue tile_for_terms(chooser *c, kvalue v) {
    bool as_it_is = c->code[v].dtype != LW_BOOL && !is_uniform(c, v);
    return as_it_is ? use(c, v) : new_value(c, -1, dtype_size(c->code[v].dtype));
}

static void choose_row_accumulation(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    kvalue view = new_value(c, -1, 0), terms = tile_for_terms(c, in->operands[1]);
    step s = memory_step(c, in, store_lanes, NO_VALUE);
    s.operands[2] = view;
    add(c, s);
    lw_dtype dtype = in->dtype == LW_BOOL ? LW_U8 : in->dtype;
    step combining = step_of(forms_of(c, s.op, dtype)[0], dtype, view, view);
    combining.operands[1] = terms;
    add(c, combining);
    add_port_view(c, in, load_lanes, view);
    if (terms != c->sources[in->operands[1]]) deliver_elements(c, terms, in->operands[1], v);
}

static void choose_total(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    kvalue partials = new_value(c, -1, dtype_size(in->dtype)), terms = tile_for_terms(c, in->operands[1]);
    step s = step_of(end_total, in->dtype, use(c, in->operands[0]), partials);
    s.op = (uint8_t)in->immediate;
    s.size = dtype_size(in->dtype);
    add(c, s);
    mark(c, c->d->steps.count - 1, EFFECT_WRITE, in->operands[0]);
    step gathering = s, beginning = s;
    gathering.run = reduction_function(c, s.op, in->dtype);
    gathering.result = NO_VALUE, gathering.operands[1] = c->zero, gathering.operands[2] = terms;
    add(c, gathering);
    beginning.run = begin_total;
    beginning.result = partials, beginning.operands[0] = NO_VALUE,
    beginning.detail = (int64_t)total_identity(in);
    add(c, beginning);
    if (terms != c->sources[in->operands[1]]) deliver_elements(c, terms, in->operands[1], v);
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
    s.operands[2] = tile_for_terms(c, stored);
    add(c, s);
    if (writes) mark(c, c->d->steps.count - 1, EFFECT_WRITE, in->operands[0]);
    if (s.operands[2] != c->sources[stored]) deliver_elements(c, s.operands[2], stored, v);
}

static void choose_varying(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    int index = c->d->steps.count;
    bool by_rows = c->d->k->by_rows;
    switch (in->op) {
    case K_LANE: add(c, step_like(in, number_lanes, v)); break;
    case K_RARE: add_with_lanes(c, step_like(in, rare_lanes, v), MAX_OPERANDS, 0); break;
    case K_LOAD: choose_load(c, v); break;
    case K_STORE: choose_store(c, v); break;
    case K_ACCUMULATE: (by_rows ? choose_row_accumulation : choose_store)(c, v); break;
    case K_READ: (by_rows ? choose_load : choose_array_access)(c, v); break;
    case K_WRITE: (by_rows ? choose_store : choose_array_access)(c, v); break;
    case K_POSITION: add(c, step_of(position_lanes, LW_I32, v, NO_VALUE)); break;
    case K_TOTAL: choose_total(c, v); break;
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
        if (in->op == K_ACCUMULATE && c->d->k->by_rows) s.run = accumulate_in_row;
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
    else if (is_pure(in->op) && in->op != K_LANE && !c->d->by_lane)
        mark(c, index, EFFECT_INVARIANT, NO_VALUE);
}

/* The END of an IF or a SWEEP is a step with no function. Each step's `op` says which instruction it is. */
static void choose_control(chooser *c, kvalue v) {
    const instruction *in = &c->code[v];
    kvalue last = in->operands[in->op == K_WHILE];
    step s = step_of(NULL, in->dtype, NO_VALUE, NO_VALUE);
    if (in->op == K_LOOP) {
        s = step_of(begin_loop, LW_I64, v, use(c, last));
    } else if (in->op == K_SWEEP) {
        s = step_of(begin_sweep, LW_I64, NO_VALUE, use(c, last));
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
    case K_SWEEP:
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
