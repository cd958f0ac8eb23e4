/* Dropping the terms of a contraction that have a factor of 0, as products of rotation matrices have many.
 *
 * A user's 0 * x is NaN if x is not finite, so it cannot simply go. But a value that is built by sums and
 * products from sines, cosines and constants cannot overflow, and is NaN just when one of a few sources, the
 * angles, is not finite. Such a value is a core, without the zero terms, plus a poison that is +0 or NaN. A
 * chain of products then works on cores, and all of its results share a few poisons. */
#include <float.h>
#include <math.h>

#include "kernel/draft.h"

enum { DEEPEST = 64, SOURCE_BITS = 63 };

static const double LARGEST_LIMIT = 0x1p100; /* no rounding carries a float32 from here to infinity */
static const uint64_t UNTRACKED = UINT64_C(1) << SOURCE_BITS; /* sources for which no bit was left */

/* A value equals core + poison, but for the sign of a zero. Either part may be K_ZERO. */
typedef struct split {
    kvalue core, poison;
    uint64_t sources;
} split;

typedef struct finding {
    bool is_measured, is_split;
    bool has_zero_term;
    double limit; /* of its magnitude, unless it is NaN; INFINITY if there is none */
    kvalue angle; /* of a sine or a cosine, and else NO_VALUE */
    split parts;
} finding;

struct zero_terms {
    LIST(finding) findings; /* by value */
    kvalue sources[SOURCE_BITS];
    int source_count;
};

/* The pointer lasts until the next call. */
static finding *finding_of(kbuilder *b, kvalue v) {
    if (!b->zero_terms) b->zero_terms = NEW(b->memory, struct zero_terms, 1);
    while (b->zero_terms->findings.count <= v)
        PUSH(b->memory, &b->zero_terms->findings, (finding){.limit = INFINITY, .angle = NO_VALUE});
    return &b->zero_terms->findings.items[v];
}

kvalue k_note_sinusoid(kbuilder *b, kvalue v, kvalue angle) {
    if (!k_is_constant(b, v, NULL))
        *finding_of(b, v) = (finding){.is_measured = true, .limit = 1, .angle = angle};
    return v;
}

/* An exact product is part of a math function, which must stay as it was written. */
static bool is_polynomial(const instruction *in) {
    return in->op == K_ADD || in->op == K_SUB || in->op == K_NEG || (in->op == K_MUL && in->immediate);
}

static double combined_limit(kernel_op op, double x, double y) {
    if (op != K_MUL) return x + y;
    return x == 0 || y == 0 ? 0 : MAX(x * y, DBL_MIN);
}

static finding measure(kbuilder *b, kvalue v, int depth) {
    finding found = *finding_of(b, v);
    if (found.is_measured) return found;
    instruction in = *definition(b, v);
    if (in.op == K_CONSTANT) {
        found.limit = fabs(scalar_as_double(in.dtype, in.immediate));
    } else if (is_polynomial(&in) && depth < DEEPEST) {
        finding x = measure(b, in.operands[0], depth + 1);
        finding y = in.op == K_NEG ? (finding){0} : measure(b, in.operands[1], depth + 1);
        found.limit = combined_limit(in.op, x.limit, y.limit);
        found.has_zero_term = x.has_zero_term || y.has_zero_term;
    }
    if (!(found.limit <= LARGEST_LIMIT)) found.limit = INFINITY;
    found.has_zero_term |= found.limit == 0;
    found.is_measured = true;
    return *finding_of(b, v) = found;
}

static uint64_t source_bit(struct zero_terms *all, kvalue source) {
    int bit = 0;
    while (bit < all->source_count && all->sources[bit] != source) bit++;
    if (bit == all->source_count && bit < SOURCE_BITS) all->sources[all->source_count++] = source;
    return UINT64_C(1) << bit;
}

static split with_source(kbuilder *b, kvalue core, kvalue source) {
    kvalue zero = k_real(b, k_dtype(b, source), 0);
    return (split){core, k_add(b, k_mul(b, source, zero), zero), source_bit(b->zero_terms, source)};
}

static bool covers(split x, split y) { return !(y.sources & (~x.sources | UNTRACKED)); }

static split joined(kbuilder *b, kvalue core, split x, split y) {
    kvalue poison = covers(x, y) ? x.poison : covers(y, x) ? y.poison : k_add(b, x.poison, y.poison);
    return (split){core, poison, x.sources | y.sources};
}

/* The sign of a zero is free here, so a sum and its negation can share one instruction. */
static kvalue signed_sum(kbuilder *b, kvalue x, kvalue y) {
    bool x_negated = definition(b, x)->op == K_NEG, y_negated = definition(b, y)->op == K_NEG;
    kvalue x_bare = x_negated ? k_neg(b, x) : x, y_bare = y_negated ? k_neg(b, y) : y;
    if (!(x_bare < y_bare ? x_negated : y_negated)) return k_add(b, x, y);
    return k_neg(b, k_add(b, k_neg(b, x), k_neg(b, y)));
}

static split split_of(kbuilder *b, kvalue v, int depth);

/* Of a value that has been measured. One with no limit is only ever a factor beside a zero. */
static split make_split(kbuilder *b, kvalue v, int depth) {
    finding found = *finding_of(b, v);
    instruction in = *definition(b, v);
    kvalue nothing = k_zero(b, in.dtype);
    if (found.angle != NO_VALUE) return with_source(b, v, found.angle);
    if (isinf(found.limit) || depth >= DEEPEST) return with_source(b, v, v);
    if (in.op == K_CONSTANT) return (split){found.limit == 0 ? nothing : v, nothing, 0};
    split x = split_of(b, in.operands[0], depth + 1);
    if (in.op == K_NEG) return joined(b, k_neg(b, x.core), x, x);
    split y = split_of(b, in.operands[1], depth + 1);
    if (in.op == K_MUL) return joined(b, k_mul(b, x.core, y.core), x, y);
    return joined(b, signed_sum(b, x.core, in.op == K_SUB ? k_neg(b, y.core) : y.core), x, y);
}

static split split_of(kbuilder *b, kvalue v, int depth) {
    const finding *known = finding_of(b, v);
    if (known->is_split && in_scope(b, known->parts.core) && in_scope(b, known->parts.poison))
        return known->parts;
    split parts = make_split(b, v, depth);
    finding_of(b, v)->is_split = true;
    return finding_of(b, v)->parts = parts;
}

kvalue k_drop_zero_terms(kbuilder *b, kvalue sum) {
    if (!b->zero_terms || !dtype_is(k_dtype(b, sum), KIND_FLOAT) || k_is_constant(b, sum, NULL)) return sum;
    finding found = measure(b, sum, 0);
    if (isinf(found.limit) || !found.has_zero_term) return sum;
    split parts = split_of(b, sum, 0);
    return k_add(b, parts.core, parts.poison);
}
