/* Formulas as sums of products. Terms are merged or stacked where they can be, so that a square has few. */
#include "compile/algebra_terms.h"

#include <math.h>

#include "base/error.h"

enum {
    MOST_TERMS = 512,
    MOST_SQUARED = 6, /* terms of a sum that is squared, once they are stacked */
    MOST_SQUARES = 8,
    FEWEST_STACKED = 3
};

/* The coefficient times the product of the factors, summed over the bound labels. No other term sees those.
 */
typedef struct term {
    double coefficient;
    label_set bound;
    int count;
    tensor factors[MOST_FACTORS];
} term;

typedef LIST(const term *) polynomial;

/* The two sides of a cancellation. */
typedef struct square {
    polynomial actual, uncancelled;
} square;

/* A formula is its weight, which has no bound label, times its sum. Keeping them apart shows that (w * g) * g
 * is a square. */
typedef struct expansion {
    const term *weight;
    const polynomial *sum; /* NULL stands for 1 */
    LIST(square) squares;  /* those that are in the sum */
} expansion;

typedef struct expanding {
    network *net;
    lw_dtype dtype;
    bool failed; /* after which results mean nothing, but are still well formed */
} expanding;

static const term unit = {.coefficient = 1};

static term *copy_of(const term *t) { return COPY(scratch(), t, 1); }

static label_set labels_of(const term *t) {
    label_set labels = 0;
    for (int i = 0; i < t->count; i++) labels |= label_set_of(t->factors[i].labels);
    return labels;
}

static void append_factor(expanding *e, term *t, tensor factor) {
    e->failed |= t->count == MOST_FACTORS;
    if (!e->failed) t->factors[t->count++] = factor;
}

static const term *scaled(const term *t, double by) {
    term *result = copy_of(t);
    result->coefficient *= by;
    return result;
}

/* The same term, with no bound label among those that are taken. */
static term *avoiding(expanding *e, const term *t, label_set taken) {
    term *result = copy_of(t);
    label_list clashes = label_list_of(t->bound & taken);
    for (int i = 0; i < clashes.count && !e->failed; i++) {
        int old = clashes.items[i];
        int label =
            inner_label(e->net, e->net->extents[old], e->net->estimates[old], taken | labels_of(result));
        e->failed |= label < 0;
        if (e->failed) break;
        result->bound ^= AXIS(old) | AXIS(label);
        for (tensor *f = result->factors; f < result->factors + t->count; f++) {
            int axis = position_of_label(f->labels, old);
            if (axis >= 0) f->labels.items[axis] = (uint8_t)label;
        }
    }
    return result;
}

/* Multiplies element by element, along bound labels too. */
static const term *extended(expanding *e, term *x, const term *y) {
    x->coefficient *= y->coefficient;
    x->bound |= y->bound;
    for (int i = 0; i < y->count; i++) append_factor(e, x, y->factors[i]);
    return x;
}

static const term *product(expanding *e, const term *x, const term *y) {
    y = avoiding(e, y, labels_of(x));
    return extended(e, avoiding(e, x, labels_of(y)), y);
}

static const term *summed_over(expanding *e, const term *t, label_set labels) {
    term *result = avoiding(e, t, labels);
    label_set present = labels & labels_of(result);
    if (present != labels) append_factor(e, result, tensor_size(e->net, e->dtype, labels & ~present));
    result->bound |= present;
    return result;
}

/* Factors that come in pairs are left alone, so the absolute value of a square is the same nodes. */
static const term *absolute(expanding *e, const term *t) {
    term *result = copy_of(t);
    result->coefficient = fabs(t->coefficient);
    for (int i = 0; i < t->count; i++) {
        int copies = 0;
        for (int k = 0; k < t->count; k++) copies += same_tensor(t->factors[i], t->factors[k]);
        if (copies % 2) result->factors[i] = tensor_unary(e->net, OP_abs, t->factors[i]);
    }
    return result;
}

/* The term in `dtype`, summed over these labels, each of which it has. */
static tensor evaluate(const expanding *e, const term *t, label_set summed, lw_dtype dtype) {
    tensor factors[MOST_FACTORS + 1];
    int count = 0;
    if (t->coefficient != 1 || !t->count) factors[count++] = tensor_scalar(e->net, dtype, t->coefficient);
    for (int i = 0; i < t->count; i++) factors[count++] = tensor_cast(e->net, t->factors[i], dtype);
    return contract_factors(e->net, factors, count, summed);
}

static bool remove_factor(term *t, tensor factor) {
    for (int i = 0; i < t->count; i++) {
        if (!same_tensor(t->factors[i], factor)) continue;
        memmove(t->factors + i, t->factors + i + 1, (size_t)(--t->count - i) * sizeof factor);
        return true;
    }
    return false;
}

static bool fits_a_factor(const term *t, label_set labels) {
    for (int i = 0; i < t->count; i++)
        if (!(labels & ~label_set_of(t->factors[i].labels))) return true;
    return false;
}

/* c x + c y as c (x + y), if x + y is no larger than a factor; or NULL. */
static const term *merged(expanding *e, const term *first, const term *second) {
    if (first->bound != second->bound) return NULL;
    term common = {.coefficient = 1, .bound = first->bound}, x = *first, y = *second;
    for (int i = 0; i < first->count; i++)
        if (remove_factor(&y, first->factors[i]) && remove_factor(&x, first->factors[i]))
            append_factor(e, &common, first->factors[i]);
    label_set labels = labels_of(&x) | labels_of(&y);
    if (!fits_a_factor(first, labels) && !fits_a_factor(second, labels)) return NULL;
    tensor left = evaluate(e, &x, 0, e->dtype), right = evaluate(e, &y, 0, e->dtype);
    append_factor(e, &common, tensor_binary(e->net, OP_add, left, right));
    return copy_of(&common);
}

static void add_term(expanding *e, polynomial *p, const term *t) {
    for (int i = 0; i < p->count; i++) {
        const term *both = merged(e, p->items[i], t);
        if (!both) continue;
        p->items[i] = both;
        return;
    }
    e->failed |= p->count == MOST_TERMS;
    if (!e->failed) PUSH(scratch(), p, t);
}

static bool are_alike(const term *x, const term *y) {
    bool alike = x->bound == y->bound && x->count == y->count;
    for (int i = 0; alike && i < x->count; i++)
        alike = same_labels(x->factors[i].labels, y->factors[i].labels);
    return alike;
}

/* Terms that are alike as one, which is summed over a new label. */
static const term *stack_of(expanding *e, polynomial alike) {
    term *result = copy_of(alike.items[0]);
    int label = inner_label(e->net, expr_int(alike.count), alike.count, labels_of(result));
    e->failed |= label < 0;
    if (e->failed) return result;
    tensor *pieces = NEW(scratch(), tensor, alike.count);
    for (int k = -1; k < alike.items[0]->count; k++) { /* the coefficients come first */
        bool differ = false;
        for (int i = 0; i < alike.count; i++) {
            const term *t = alike.items[i];
            pieces[i] = k < 0 ? tensor_scalar(e->net, e->dtype, t->coefficient) : t->factors[k];
            differ |= pieces[i].value != pieces[0].value;
        }
        if (!differ) continue;
        tensor stack = tensor_stack(e->net, pieces, alike.count, label);
        if (k >= 0) {
            result->factors[k] = stack;
        } else {
            result->coefficient = 1;
            append_factor(e, result, stack);
        }
    }
    if (labels_of(result) & AXIS(label))
        result->bound |= AXIS(label);
    else
        result->coefficient *= alike.count;
    return result;
}

/* A weight that is used many times becomes like one that is used along a sequence. */
static polynomial stacked(expanding *e, polynomial p) {
    polynomial result = {0};
    bool *taken = NEW(scratch(), bool, p.count);
    for (int i = 0; i < p.count; i++) {
        if (taken[i]) continue;
        polynomial alike = {0};
        for (int k = i; k < p.count; k++) {
            if (!are_alike(p.items[i], p.items[k])) continue;
            PUSH(scratch(), &alike, p.items[k]);
            taken[k] = true;
        }
        if (alike.count >= FEWEST_STACKED)
            PUSH(scratch(), &result, stack_of(e, alike));
        else
            for (int k = 0; k < alike.count; k++) PUSH(scratch(), &result, alike.items[k]);
    }
    return result;
}

/* Each term times a weight, and then summed over some labels. */
static polynomial weighted(expanding *e, polynomial p, const term *weight, label_set summed) {
    polynomial result = {0};
    bool plain = !weight->count && weight->coefficient == 1 && !summed;
    for (int i = 0; i < p.count; i++)
        PUSH(scratch(), &result, plain ? p.items[i] : summed_over(e, product(e, p.items[i], weight), summed));
    return result;
}

static polynomial sum_of(expansion x) {
    static const term *one[] = {&unit};
    return x.sum ? *x.sum : (polynomial){one, 1, 1};
}

static void add_squares(expanding *e, expansion *to, expansion from, label_set summed) {
    for (int i = 0; i < from.squares.count; i++) {
        const term *weight = absolute(e, from.weight);
        square s = from.squares.items[i];
        PUSH(scratch(), &to->squares,
             (square){weighted(e, s.actual, weight, summed), weighted(e, s.uncancelled, weight, summed)});
    }
    e->failed |= to->squares.count > MOST_SQUARES;
}

static expansion with_sum(expansion x, polynomial sum) {
    bool single = sum.count == 1 && !sum.items[0]->bound && !x.squares.count;
    x.weight = single ? sum.items[0] : &unit;
    x.sum = single ? NULL : COPY(scratch(), &sum, 1);
    return x;
}

static expansion expand_add(expanding *e, expansion x, expansion y) {
    expansion result = {0};
    polynomial sum = weighted(e, sum_of(x), x.weight, 0), more = weighted(e, sum_of(y), y.weight, 0);
    for (int i = 0; i < more.count; i++) add_term(e, &sum, more.items[i]);
    add_squares(e, &result, x, 0);
    add_squares(e, &result, y, 0);
    return with_sum(result, sum);
}

static expansion expand_sum(expanding *e, expansion x, label_set summed) {
    if (!summed) return x;
    expansion result = {0};
    add_squares(e, &result, x, summed);
    return with_sum(result, weighted(e, sum_of(x), x.weight, summed));
}

static square square_of(expanding *e, polynomial p) {
    square s = {0};
    p = stacked(e, p);
    e->failed |= p.count > MOST_SQUARED;
    for (int i = 0; i < p.count && !e->failed; i++) {
        PUSH(scratch(), &s.uncancelled, extended(e, copy_of(p.items[i]), p.items[i]));
        for (int k = i; k < p.count; k++)
            PUSH(scratch(), &s.actual, scaled(product(e, p.items[i], p.items[k]), k == i ? 1 : 2));
    }
    return s;
}

/* Only for a square is there a cheap way to know how much of a product of two sums has cancelled. */
static expansion expand_mul(expanding *e, expansion x, expansion y) {
    expansion result = x.sum ? x : y;
    result.weight = product(e, x.weight, y.weight);
    if (!x.sum || !y.sum) return result;
    e->failed |= x.sum != y.sum || x.squares.count;
    if (e->failed) return result;
    PUSH(scratch(), &result.squares, square_of(e, *x.sum));
    result.sum = &result.squares.items[0].actual;
    return result;
}

/* Zero where the condition does not hold. A scale is selected itself, since it is often infinite there. */
static expansion masked(expanding *e, expansion x, tensor condition) {
    term *weight = copy_of(x.weight);
    bool selected = false;
    for (tensor *f = weight->factors; f < weight->factors + weight->count; f++) {
        if (label_set_of(f->labels) != label_set_of(condition.labels)) continue;
        *f = tensor_select(e->net, condition, *f, tensor_scalar(e->net, e->dtype, 0));
        selected = true;
    }
    if (!selected) append_factor(e, weight, tensor_cast(e->net, condition, e->dtype));
    x.weight = weight;
    return x;
}

static bool is_nothing(const expanding *e, const formula *f) {
    scalar value = 0;
    return f->op == OP_input && is_splat(e->net->b, f->factor.value, &value) && !value;
}

static expansion of_factor(expanding *e, tensor factor) {
    term *weight = copy_of(&unit);
    append_factor(e, weight, factor);
    return (expansion){.weight = weight};
}

static expansion expand_select(expanding *e, const formula *formulas, const int *operands,
                               const expansion *done) {
    tensor condition = formulas[operands[0]].factor;
    expansion on_true = masked(e, done[operands[1]], condition);
    if (is_nothing(e, &formulas[operands[2]])) return on_true;
    expansion on_false = masked(e, done[operands[2]], tensor_unary(e->net, OP_not, condition));
    return is_nothing(e, &formulas[operands[1]]) ? on_false : expand_add(e, on_true, on_false);
}

static expansion negated(expansion x) {
    x.weight = scaled(x.weight, -1);
    return x;
}

static expansion expand(expanding *e, const formula *formulas, int index, const expansion *done) {
    const formula *f = &formulas[index], *first = &formulas[f->operands[0]],
                  *second = &formulas[f->operands[1]];
    expansion x = done[f->operands[0]], y = done[f->operands[1]];
    switch (f->op) {
    case OP_input: return of_factor(e, tensor_cast(e->net, f->factor, e->dtype));
    case OP_neg: return negated(x);
    case OP_abs: e->failed |= x.sum != NULL; return (expansion){.weight = absolute(e, x.weight)};
    case OP_add:
    case OP_sub:
        if (f->op == OP_sub) y = negated(y);
        return is_nothing(e, second) ? x : is_nothing(e, first) ? y : expand_add(e, x, y);
    case OP_div: return expand_mul(e, x, of_factor(e, reciprocal_of(e->net, second->factor, e->dtype)));
    case OP_select: return expand_select(e, formulas, f->operands, done);
    case OP_reduce_sum: return expand_sum(e, x, f->summed);
    default: return expand_sum(e, expand_mul(e, x, y), f->summed);
    }
}

tensor reciprocal_of(network *net, tensor x, lw_dtype dtype) {
    return tensor_binary(net, OP_div, tensor_scalar(net, dtype, 1), tensor_cast(net, x, dtype));
}

static tensor total(const expanding *e, polynomial p, lw_dtype dtype) {
    tensor sum = tensor_scalar(e->net, dtype, 0);
    for (int i = 0; i < p.count && !e->failed; i++) {
        tensor value = evaluate(e, p.items[i], p.items[i]->bound, dtype);
        sum = i ? tensor_binary(e->net, OP_add, sum, value) : value;
    }
    return sum;
}

static node magnitude_of(expanding *e, polynomial p, label_set labels) {
    polynomial squares = {0};
    for (int i = 0; i < p.count; i++)
        PUSH(scratch(), &squares, summed_over(e, extended(e, copy_of(p.items[i]), p.items[i]), labels));
    return total(e, squares, LW_F64).value;
}

bool factor_summand(network *net, const summand *s, lw_dtype dtype, factored_sum *result) {
    expanding e = {net, dtype, false};
    expansion *done = NEW(scratch(), expansion, s->formulas.count);
    for (int i = 0; i <= s->root && !e.failed; i++) done[i] = expand(&e, s->formulas.items, i, done);
    if (e.failed) return false;
    expansion x = done[s->root], checked = {0};
    polynomial terms = weighted(&e, x.squares.count ? *x.sum : stacked(&e, sum_of(x)), x.weight, 0);
    *result = (factored_sum){total(&e, weighted(&e, terms, &unit, s->summed), dtype), .magnitude = NO_NODE};
    add_squares(&e, &checked, x, s->summed);
    for (int i = 0; i < checked.squares.count; i++) {
        tensor actual = total(&e, checked.squares.items[i].actual, dtype);
        tensor uncancelled = total(&e, checked.squares.items[i].uncancelled, dtype);
        PUSH(scratch(), &result->squares, (cancellation){actual, uncancelled});
    }
    if (x.sum && !x.squares.count) result->magnitude = magnitude_of(&e, terms, s->kept | s->summed);
    result->may_cancel = x.squares.count || terms.count > 1;
    return !e.failed;
}
