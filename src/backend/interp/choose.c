/* Chooses the steps for a kernel. It walks backwards and skips what no chosen step has asked for, so a step
 * absorbs an instruction just by using that one's operands. Each function therefore adds its last step first.
 */
#include "backend/interp/decode.h"

/* How far an instruction may move down to join its one user. Its operands live that much longer. */
enum { FARTHEST_MOVE = 16 };

enum { MOST_COEFFICIENTS = 32 };

typedef struct chooser {
    decoding *d;
    const vector_steps *table;
    const instruction *code;
    kvalue *sources;   /* the instruction whose bits each one has: itself, unless it only renames them */
    kvalue *stretches; /* the latest instruction of control */
    int *use_counts;
    bool *wanted;
    kvalue first_port, zero;
} chooser;

static int register_size(lw_dtype dtype) {
    return dtype == LW_BOOL ? (int)sizeof(uint32_t) : dtype_size(dtype);
}

static lw_dtype word_for(lw_dtype dtype) { return dtype_with(KIND_UNSIGNED, register_size(dtype)); }

static kvalue new_value(chooser *c, int cell_index, int size) {
    PUSH(scratch(), &c->d->values, (step_value){cell_index, size, NO_VALUE});
    return c->d->values.count - 1;
}

static kvalue new_register(chooser *c, lw_dtype dtype) { return new_value(c, -1, register_size(dtype)); }

static int constant_cell(chooser *c, scalar bits) {
    PUSH(scratch(), &c->d->constants, (cell){bits});
    return 2 * c->d->k->port_count + c->d->constants.count - 1;
}

static kvalue new_constant(chooser *c, scalar bits) { return new_value(c, constant_cell(c, bits), 0); }

static bool is_uniform(const chooser *c, kvalue v) { return c->d->by_lane || c->code[v].uniform; }

static kvalue use(chooser *c, kvalue v) {
    c->wanted[c->sources[v]] = true;
    return c->sources[v];
}

/* The pointer lasts until the next step is added. */
static chosen_step *add(chooser *c, step s) {
    PUSH(scratch(), &c->d->steps, (chosen_step){s, EFFECT_NONE, NO_VALUE});
    return &c->d->steps.items[c->d->steps.count - 1];
}

static step step_of(step_function *run, lw_dtype dtype, kvalue result, kvalue x) {
    return (step){
        run, result, {x, NO_VALUE, NO_VALUE, NO_VALUE}, .dtype = dtype, .size = register_size(dtype)};
}

static void mark(chooser *c, int index, step_effect effect, kvalue storage) {
    c->d->steps.items[index].effect = effect;
    c->d->steps.items[index].storage = storage;
}

static step_function *const *forms_of(const chooser *c, int op, lw_dtype dtype) {
    step_function *const *forms = c->table->arithmetic[op][dtype];
    return forms[0] ? forms : c->table->arithmetic[op][word_for(dtype)];
}

static void add_copy(chooser *c, kvalue result, kvalue v) {
    lw_dtype dtype = c->code[v].dtype;
    add(c, step_of(is_uniform(c, v) ? forms_of(c, STEP_BROADCAST, dtype)[0] : copy_lanes, dtype, result,
                   use(c, v)));
}

/* A tile that holds the value, for a step that has been added already. */
static kvalue as_lanes(chooser *c, kvalue v) {
    if (!is_uniform(c, v)) return use(c, v);
    kvalue spread = new_register(c, c->code[v].dtype);
    add_copy(c, spread, v);
    return spread;
}

/* The step's operands are instructions. Those that the form takes as tiles are broadcast if need be. */
static void add_with_lanes(chooser *c, step s, int count, int form) {
    int index = c->d->steps.count;
    add(c, s);
    for (int j = 0; j < count; j++) {
        kvalue v = form >> (count - 1 - j) & 1 ? use(c, s.operands[j]) : as_lanes(c, s.operands[j]);
        c->d->steps.items[index].step.operands[j] = v;
    }
}

static step step_like(const instruction *in, step_function *run, kvalue result) {
    step s = step_of(run, in->dtype, result, NO_VALUE);
    for (int j = 0; j < MAX_OPERANDS; j++) s.operands[j] = in->operands[j];
    s.op = in->op;
    s.detail = (int64_t)in->immediate;
    return s;
}

static step_function *cast_function(const chooser *c, lw_dtype to, lw_dtype from) {
    return c->table->cast[to][from] ? c->table->cast[to][from] : c->table->cast[word_for(to)][from];
}

static void choose_cast(chooser *c, const instruction *in, kvalue result) {
    lw_dtype from = c->code[in->operands[0]].dtype;
    if (dtype_is(in->dtype, KIND_FLOAT) && register_size(from) < 4) {
        kvalue wide = new_register(c, LW_I32);
        add(c, step_of(cast_function(c, in->dtype, LW_I32), in->dtype, result, wide));
        add(c, step_of(cast_function(c, LW_I32, from), LW_I32, wide, use(c, in->operands[0])));
    } else {
        add(c, step_of(cast_function(c, in->dtype, from), in->dtype, result, use(c, in->operands[0])));
    }
}

/* Whether a value may be made where its user is, and so need not be kept. */
static bool can_join(const chooser *c, kvalue v, kvalue user) {
    return c->use_counts[v] == 1 && c->stretches[v] == c->stretches[user] && !is_uniform(c, v);
}

static bool is_constant(const chooser *c, kvalue v) { return c->code[v].op == K_CONSTANT; }

/* The terms of a polynomial in x, from the outermost in. */
typedef struct polynomial {
    kvalue x, sum; /* what is left inside the terms */
    int64_t terms; /* as the step takes them */
    int count;
    scalar coefficients[MOST_COEFFICIENTS];
} polynomial;

static void add_coefficient(const chooser *c, polynomial *p, kvalue v) {
    p->coefficients[p->count++] = c->code[v].immediate;
}

/* Takes one term off the sum, if it has one. */
static bool peel_term(const chooser *c, polynomial *p) {
    const instruction *in = &c->code[p->sum];
    if (in->op != K_FMA || p->count + 2 > MOST_COEFFICIENTS) return false;
    const instruction *pair = &c->code[in->operands[2]];
    bool paired = pair->op == K_FMA && pair->operands[0] == p->x && is_constant(c, pair->operands[1]) &&
                  is_constant(c, pair->operands[2]);
    if (!paired && !is_constant(c, in->operands[2])) return false;
    for (int j = 0; j < 2; j++) {
        const instruction *factor = &c->code[in->operands[j]];
        bool is_square = factor->op == K_MUL && factor->operands[0] == p->x && factor->operands[1] == p->x;
        if (paired ? !is_square : in->operands[j] != p->x) continue;
        add_coefficient(c, p, (paired ? pair : in)->operands[2]);
        if (paired) add_coefficient(c, p, pair->operands[1]);
        p->terms = 2 * p->terms + paired;
        p->sum = in->operands[1 - j];
        return true;
    }
    return false;
}

static bool choose_polynomial(chooser *c, kvalue v, kvalue x, kvalue result) {
    polynomial p = {x, v, .terms = 1};
    while ((p.sum == v || can_join(c, p.sum, v)) && peel_term(c, &p)) continue;
    if (p.count < 3 || is_uniform(c, x)) return false;
    lw_dtype dtype = c->code[v].dtype;
    step s = step_of(c->table->polynomial[dtype][is_uniform(c, p.sum)], dtype, result, use(c, p.sum));
    s.operands[1] = use(c, x);
    s.operands[2] = new_constant(c, p.coefficients[--p.count]);
    while (p.count) constant_cell(c, p.coefficients[--p.count]);
    s.detail = p.terms;
    add(c, s);
    return true;
}

static bool choose_any_polynomial(chooser *c, kvalue v, kvalue result) {
    const kvalue *operands = c->code[v].operands;
    if (c->code[operands[2]].op == K_FMA)
        return choose_polynomial(c, v, c->code[operands[2]].operands[0], result);
    return choose_polynomial(c, v, operands[0], result) || choose_polynomial(c, v, operands[1], result);
}

static bool absorb_negation(const chooser *c, kvalue *v) {
    if (c->code[*v].op != K_NEG) return false;
    *v = c->code[*v].operands[0];
    return true;
}

static int signed_fma(const chooser *c, kvalue *operands) {
    static const int ops[2][2] = {{K_FMA, STEP_FMS}, {STEP_FNMA, STEP_FNMS}};
    bool negates_product = absorb_negation(c, &operands[0]) != absorb_negation(c, &operands[1]);
    return ops[negates_product][absorb_negation(c, &operands[2])];
}

/* (a * b) * c in one step. */
static int absorb_product(const chooser *c, kvalue v, kvalue *operands) {
    for (int j = 0; j < 2; j++) {
        kvalue inner = operands[j];
        if (c->code[inner].op != K_MUL || !can_join(c, inner, v) || v - inner > FARTHEST_MOVE) continue;
        operands[2] = operands[1 - j];
        operands[0] = c->code[inner].operands[0];
        operands[1] = c->code[inner].operands[1];
        return STEP_PRODUCT;
    }
    return K_MUL;
}

/* Comparing again costs less than loading a mask, so it matters not who else wants the condition. */
static int absorb_comparison(chooser *c, lw_dtype dtype, kvalue *operands) {
    const instruction *condition = &c->code[operands[0]];
    if (condition->op != K_LT || c->code[condition->operands[0]].dtype != dtype) return K_SELECT;
    bool above = is_uniform(c, condition->operands[0]);
    if (above == is_uniform(c, condition->operands[1])) return K_SELECT;
    operands[0] = condition->operands[above];
    operands[3] = use(c, condition->operands[!above]);
    return above ? STEP_IF_ABOVE : STEP_IF_BELOW;
}

/* The vector operation for an instruction and what it can absorb, whose operands then replace its own. */
static int absorb(chooser *c, kvalue v, kvalue *operands) {
    const instruction *in = &c->code[v];
    if (!dtype_is(in->dtype, KIND_FLOAT)) return (int)in->op;
    switch (in->op) {
    case K_FMA: return signed_fma(c, operands);
    case K_MUL: return absorb_product(c, v, operands);
    case K_SELECT: return absorb_comparison(c, in->dtype, operands);
    default: return (int)in->op;
    }
}

/* The first step that this adds is the one that gives the result. */
static void choose_arithmetic(chooser *c, kvalue v, kvalue result) {
    const instruction *in = &c->code[v];
    if (in->op == K_CAST) {
        choose_cast(c, in, result);
        return;
    }
    if (in->op == K_FMA && choose_any_polynomial(c, v, result)) return;
    step s = step_like(in, NULL, result);
    int op = absorb(c, v, s.operands), form = 0;
    int count = op == STEP_PRODUCT ? 3 : kernel_ops[in->op].operand_count;
    kvalue first = s.operands[0];
    if ((is_commutative(in->op) || in->op == K_FMA) && is_uniform(c, first))
        s.operands[0] = s.operands[1], s.operands[1] = first;
    lw_dtype dtype = c->code[s.operands[count - 1]].dtype;
    for (int j = MAX(count - 2, 0); j < count && dtype != LW_BOOL; j++)
        form = 2 * form + is_uniform(c, s.operands[j]);
    step_function *const *forms = forms_of(c, op, dtype);
    if (!forms[form]) form = 0;
    s.run = forms[form];
    add_with_lanes(c, s, count, form);
}

static bool can_make_in_place(const chooser *c, kvalue v, kvalue user) {
    v = c->sources[v];
    return is_arithmetic(c->code[v].op) && can_join(c, v, user) && user - v <= FARTHEST_MOVE;
}

/* Leaves a value in the tile `result`. Its first step does the writing. */
static void deliver(chooser *c, kvalue result, kvalue v, kvalue user) {
    if (can_make_in_place(c, v, user))
        choose_arithmetic(c, c->sources[v], result);
    else
        add_copy(c, result, v);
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

static void choose_load(chooser *c, kvalue v) {
    kvalue view = c->code[v].dtype == LW_BOOL ? new_value(c, -1, 0) : v;
    if (view != v) add(c, step_of(cast_function(c, LW_BOOL, LW_U8), LW_BOOL, v, view));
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
        add_copy(c, v, in->operands[0]);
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
    s.operands[3] = new_constant(c, c->code[in->operands[0]].immediate);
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
