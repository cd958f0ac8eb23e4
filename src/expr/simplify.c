/* Building expressions: the normal form of polynomials, exact division, and proofs of conditions.
 *
 * A normal form is a chain of `normal` nodes that leans left: ((term + term) + constant), where a term is
 * ((variable * variable) * coefficient). What would be too large for that stays as it was written, so each
 * operation takes bounded time. */
#include "expr/listing.h"

enum { MAX_TERMS = 16, MAX_DEGREE = 32, PROOF_DEPTH = 2 };

typedef struct term {
    int64_t coefficient;
    const expr_node *monomial; /* NULL stands for 1 */
} term;

typedef struct polynomial {
    bool too_large; /* and then the rest means nothing */
    int count;
    term terms[MAX_TERMS];
} polynomial;

typedef struct factors {
    int count;
    const expr_node *items[2 * MAX_DEGREE];
} factors;

static bool is_link(const expr_node *n, expr_op op) { return n && n->normal && n->op == op; }

static void add_factors(factors *f, const expr_node *monomial) {
    while (monomial) {
        bool more = is_link(monomial, EXPR_MUL);
        const expr_node *variable = more ? monomial->right.node : monomial;
        int at = f->count++;
        for (; at > 0 && expr_precedes(variable, f->items[at - 1]); at--) f->items[at] = f->items[at - 1];
        f->items[at] = variable;
        monomial = more ? monomial->left.node : NULL;
    }
}

static const expr_node *monomial_of(const factors *f) {
    const expr_node *product = f->count ? f->items[0] : NULL;
    for (int i = 1; i < f->count; i++)
        product = expr_intern(EXPR_MUL, true, expr_of(product), expr_of(f->items[i])).node;
    return product;
}

static void add_term(polynomial *p, wide coefficient, const expr_node *monomial) {
    int at = 0;
    while (at < p->count && expr_precedes(p->terms[at].monomial, monomial)) at++;
    if (at < p->count && p->terms[at].monomial == monomial) {
        coefficient += p->terms[at].coefficient;
        memmove(p->terms + at, p->terms + at + 1, (size_t)(--p->count - at) * sizeof(term));
    }
    if (!coefficient) return;
    p->too_large |= p->count == MAX_TERMS || coefficient != (int64_t)coefficient;
    if (p->too_large) return;
    memmove(p->terms + at + 1, p->terms + at, (size_t)(p->count++ - at) * sizeof(term));
    p->terms[at] = (term){(int64_t)coefficient, monomial};
}

static term term_of(expr e) {
    if (!e.node) return (term){e.value, NULL};
    if (is_link(e.node, EXPR_MUL) && !e.node->right.node)
        return (term){e.node->right.value, e.node->left.node};
    return (term){1, e.node};
}

/* p += scale * e */
static void accumulate(polynomial *p, int64_t scale, expr e) {
    for (;; e = e.node->left) {
        bool more = is_link(e.node, EXPR_ADD);
        term last = term_of(more ? e.node->right : e);
        add_term(p, (wide)scale * last.coefficient, last.monomial);
        if (!more) return;
    }
}

static polynomial expand(expr e) {
    polynomial p = {0};
    accumulate(&p, 1, e);
    return p;
}

/* p += sign * a * b */
static void accumulate_product(polynomial *p, int sign, const polynomial *a, const polynomial *b) {
    for (int i = 0; i < a->count; i++)
        for (int j = 0; j < b->count && !p->too_large; j++) {
            factors f = {0};
            add_factors(&f, a->terms[i].monomial);
            add_factors(&f, b->terms[j].monomial);
            wide coefficient = (wide)a->terms[i].coefficient * b->terms[j].coefficient * sign;
            p->too_large = f.count > MAX_DEGREE;
            if (!p->too_large) add_term(p, coefficient, monomial_of(&f));
        }
}

static expr normal_form(const polynomial *p) {
    expr sum = expr_int(0);
    for (int i = 0; i < p->count; i++) {
        term t = p->terms[i];
        expr next = expr_int(t.coefficient);
        if (t.monomial && t.coefficient == 1) next = expr_of(t.monomial);
        if (t.monomial && t.coefficient != 1) next = expr_intern(EXPR_MUL, true, expr_of(t.monomial), next);
        sum = i ? expr_intern(EXPR_ADD, true, sum, next) : next;
    }
    return sum;
}

static expr arithmetic(expr_op op, expr a, expr b) {
    polynomial result = {0};
    if (op == EXPR_MUL) {
        polynomial left = expand(a), right = expand(b);
        accumulate_product(&result, 1, &left, &right);
    } else {
        accumulate(&result, 1, a);
        accumulate(&result, op == EXPR_SUB ? -1 : 1, b);
    }
    return result.too_large ? expr_intern(op, false, a, b) : normal_form(&result);
}

static bool bounded_below_by_zero(const polynomial *p) {
    wide least = 0;
    for (int i = 0; i < p->count; i++) {
        term t = p->terms[i];
        interval range = t.monomial ? t.monomial->range : (interval){1, 1};
        wide part = (wide)t.coefficient * (t.coefficient > 0 ? range.low : range.high);
        if (__builtin_add_overflow(least, part, &least)) return false;
    }
    return least >= 0;
}

/* Either operand bounds a maximum from below, and a minimum from above. */
static bool never_negative(const polynomial *p, int depth) {
    if (p->too_large) return false;
    if (bounded_below_by_zero(p)) return true;
    for (int i = 0; i < p->count && depth > 0; i++) {
        term t = p->terms[i];
        if (!t.monomial || t.monomial->op != (t.coefficient > 0 ? EXPR_MAX : EXPR_MIN)) continue;
        for (int side = 0; side < 2; side++) {
            polynomial smaller = *p;
            add_term(&smaller, -(wide)t.coefficient, t.monomial);
            accumulate(&smaller, t.coefficient, side ? t.monomial->right : t.monomial->left);
            if (never_negative(&smaller, depth - 1)) return true;
        }
    }
    return false;
}

/* Whether p is never below a positive multiple of what a fact says is never negative. The multiple is the one
 * that cancels the first term of that. */
static bool follows_from(const polynomial *p, fact known) {
    polynomial slack = expand(known.high), rest = *p;
    accumulate(&slack, -1, known.low);
    add_term(&slack, -known.gap, NULL);
    if (slack.too_large || !slack.count) return false;
    wide multiple = 0;
    for (int i = 0; i < p->count; i++)
        if (p->terms[i].monomial == slack.terms[0].monomial)
            multiple = (wide)p->terms[i].coefficient / slack.terms[0].coefficient;
    for (int i = 0; i < slack.count && multiple > 0; i++)
        add_term(&rest, -multiple * slack.terms[i].coefficient, slack.terms[i].monomial);
    return multiple > 0 && never_negative(&rest, PROOF_DEPTH);
}

/* Whether a + gap <= b at all sizes. */
static bool proved(expr a, int gap, expr b) {
    if ((wide)expr_range(a).high + gap <= expr_range(b).low) return true;
    polynomial difference = expand(b);
    accumulate(&difference, -1, a);
    add_term(&difference, -gap, NULL);
    if (never_negative(&difference, PROOF_DEPTH)) return true;
    int count = 0;
    const fact *facts = expr_facts(expr_pool_of(a.node ? a : b), &count);
    for (int i = 0; i < count; i++)
        if (follows_from(&difference, facts[i])) return true;
    return false;
}

static expr symmetric(expr_op op, expr a, expr b) {
    return expr_precedes(b.node, a.node) ? expr_intern(op, false, b, a) : expr_intern(op, false, a, b);
}

static expr extreme(expr_op op, expr a, expr b) {
    if (proved(a, 0, b)) return op == EXPR_MIN ? a : b;
    if (proved(b, 0, a)) return op == EXPR_MIN ? b : a;
    return symmetric(op, a, b);
}

static expr equality(expr_op op, expr a, expr b) {
    int facts = 0;
    expr_facts(expr_pool_of(a.node ? a : b), &facts);
    if (expr_same(a, b) || (facts && proved(a, 0, b) && proved(b, 0, a))) return expr_int(1);
    return proved(a, 1, b) || proved(b, 1, a) ? expr_int(0) : symmetric(op, a, b);
}

static expr inequality(expr_op op, expr a, expr b) {
    int gap = op == EXPR_LT;
    if (proved(a, gap, b)) return expr_int(1);
    return proved(b, 1 - gap, a) ? expr_int(0) : expr_intern(op, false, a, b);
}

/* quotient += t / divisor, if that is exact */
static void divide_term(polynomial *quotient, term t, term divisor) {
    if ((wide)t.coefficient % divisor.coefficient) return;
    factors all = {0}, removed = {0}, kept = {0};
    add_factors(&all, t.monomial);
    add_factors(&removed, divisor.monomial);
    int matched = 0;
    for (int i = 0; i < all.count; i++) {
        if (matched < removed.count && all.items[i] == removed.items[matched])
            matched++;
        else
            kept.items[kept.count++] = all.items[i];
    }
    if (matched == removed.count)
        add_term(quotient, (wide)t.coefficient / divisor.coefficient, monomial_of(&kept));
}

static int degree(term t) {
    factors f = {0};
    add_factors(&f, t.monomial);
    return f.count;
}

/* Long division: moves multiples of the divisor from `rest` to `quotient`, cancelling terms by `lead`. */
static void reduce(polynomial *rest, polynomial *quotient, const polynomial *divisor, term lead) {
    for (int round = 0; round < MAX_TERMS && !rest->too_large; round++) {
        polynomial part = {0};
        for (int i = 0; i < rest->count; i++) divide_term(&part, rest->terms[i], lead);
        if (!part.count) return;
        accumulate_product(rest, -1, &part, divisor);
        for (int i = 0; i < part.count; i++)
            add_term(quotient, part.terms[i].coefficient, part.terms[i].monomial);
    }
}

/* Returns q, and leaves a - q * b in `a`. A divisor of several terms goes exactly or not at all. */
static expr take_multiple(expr *a, expr b) {
    polynomial divisor = expand(b);
    int highest = 0;
    for (int i = 0; i < divisor.count; i++) highest = MAX(highest, degree(divisor.terms[i]));
    for (int i = 0; i < divisor.count; i++) {
        if (degree(divisor.terms[i]) < highest) continue;
        polynomial quotient = {0}, rest = expand(*a);
        reduce(&rest, &quotient, &divisor, divisor.terms[i]);
        if (quotient.too_large || rest.too_large || (divisor.count > 1 && rest.count)) continue;
        *a = normal_form(&rest);
        return normal_form(&quotient);
    }
    return expr_int(0);
}

static expr division(expr_op op, expr a, expr b) {
    expr whole = take_multiple(&a, b);
    bool small = expr_is(a, 0) || (op != EXPR_CEIL_DIV && proved(expr_int(0), 0, a) && proved(a, 1, b));
    if (op == EXPR_MOD) return small ? a : expr_intern(op, false, a, b);
    return small ? whole : expr_add(whole, expr_intern(op, false, a, b));
}

static expr (*const simplifiers[EXPR_OP_COUNT])(expr_op, expr, expr) = {
    [EXPR_ADD] = arithmetic,    [EXPR_SUB] = arithmetic, [EXPR_MUL] = arithmetic, [EXPR_FLOOR_DIV] = division,
    [EXPR_CEIL_DIV] = division, [EXPR_MOD] = division,   [EXPR_MIN] = extreme,    [EXPR_MAX] = extreme,
    [EXPR_EQ] = equality,       [EXPR_LT] = inequality,  [EXPR_LE] = inequality,
};

expr expr_apply(expr_op op, expr a, expr b) {
    int64_t value = expr_value(op, a.value, b.value);
    if (!a.node && !b.node) return expr_int(value);
    ENSURE(!a.node || !b.node || a.node->pool == b.node->pool);
    return simplifiers[op](op, a, b);
}

expr expr_add(expr a, expr b) {
    int64_t sum = 0;
    if (!a.node && !b.node && !__builtin_add_overflow(a.value, b.value, &sum)) return expr_int(sum);
    return expr_is(a, 0) ? b : expr_is(b, 0) ? a : expr_apply(EXPR_ADD, a, b);
}

expr expr_mul(expr a, expr b) {
    int64_t product = 0;
    if (!a.node && !b.node && !__builtin_mul_overflow(a.value, b.value, &product)) return expr_int(product);
    return expr_is(a, 1) ? b : expr_is(b, 1) ? a : expr_apply(EXPR_MUL, a, b);
}

expr expr_sub(expr a, expr b) { return expr_apply(EXPR_SUB, a, b); }
expr expr_floor_div(expr a, expr b) { return expr_apply(EXPR_FLOOR_DIV, a, b); }
expr expr_ceil_div(expr a, expr b) { return expr_apply(EXPR_CEIL_DIV, a, b); }
expr expr_mod(expr a, expr b) { return expr_apply(EXPR_MOD, a, b); }
expr expr_min(expr a, expr b) { return expr_apply(EXPR_MIN, a, b); }
expr expr_max(expr a, expr b) { return expr_apply(EXPR_MAX, a, b); }
expr expr_eq(expr a, expr b) { return expr_apply(EXPR_EQ, a, b); }
expr expr_lt(expr a, expr b) { return expr_apply(EXPR_LT, a, b); }
expr expr_le(expr a, expr b) { return expr_apply(EXPR_LE, a, b); }

static bool mentions(const expr_node *n, const expr_node *symbol) {
    listing l = {.memory = scratch()};
    listing_add(&l, expr_of(n));
    return listing_find(&l, symbol) != NO_SLOT;
}

bool expr_linear(expr e, int symbol, int64_t *slope, expr *rest) {
    if (!e.node) return false;
    expr unknown = expr_symbol_at(e.node->pool, symbol);
    polynomial p = expand(e);
    *slope = 0;
    for (int i = 0; i < p.count; i++)
        if (p.terms[i].monomial == unknown.node) *slope = p.terms[i].coefficient;
    if (!*slope) return false;
    *rest = expr_sub(e, expr_mul(unknown, expr_int(*slope)));
    return !rest->node || !mentions(rest->node, unknown.node);
}

expr expr_product(const expr *sizes, int count) {
    for (int i = 0; i < count; i++)
        if (expr_is(sizes[i], 0)) return sizes[i]; /* however large the others are */
    expr product = expr_int(1);
    for (int i = 0; i < count; i++) product = expr_mul(product, sizes[i]);
    return product;
}
