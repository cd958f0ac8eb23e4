/* Chooses the steps for arithmetic on tiles, joining instructions where one step can do several. */
#include "backend/interp/chooser.h"

enum { MOST_COEFFICIENTS = 32 };

void choose_copy(chooser *c, kvalue result, kvalue v) {
    lw_dtype dtype = c->code[v].dtype;
    add(c, step_of(is_uniform(c, v) ? forms_of(c, STEP_BROADCAST, dtype)[0] : copy_lanes, dtype, result,
                   use(c, v)));
}

/* A tile that holds the value, for a step that has been added already. */
static kvalue as_lanes(chooser *c, kvalue v) {
    if (!is_uniform(c, v)) return use(c, v);
    kvalue spread = new_register(c, c->code[v].dtype);
    choose_copy(c, spread, v);
    return spread;
}

void add_with_lanes(chooser *c, step s, int count, int form) {
    int index = c->d->steps.count;
    add(c, s);
    for (int j = 0; j < count; j++) {
        kvalue v = form >> (count - 1 - j) & 1 ? use(c, s.operands[j]) : as_lanes(c, s.operands[j]);
        c->d->steps.items[index].step.operands[j] = v;
    }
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

void choose_arithmetic(chooser *c, kvalue v, kvalue result) {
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
