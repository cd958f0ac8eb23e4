/* Shorthands that let the math functions read like formulas. An operand is a term or a C number, which takes
 * the dtype of the terms beside it. Every operation is rounded as written, and only `mad` fuses. */
#ifndef LW_KERNEL_MATH_FORMULA_H
#define LW_KERNEL_MATH_FORMULA_H

#include <math.h>

#include "kernel/math.h"

/* A value with its builder or, without a builder, a number that has no dtype yet. */
typedef struct term {
    kbuilder *builder;
    kvalue value;
    double number;
} term;

/* The sum high + low, which holds more bits than one float. */
typedef struct term_pair {
    term high, low;
} term_pair;

/* One row of a table in coefficients.h. */
typedef struct number_list {
    int count;
    double items[24];
} number_list;

static inline term term_of(kbuilder *b, kvalue value) { return (term){b, value, 0}; }
static inline term term_of_number(double number) { return (term){NULL, NO_VALUE, number}; }
static inline term term_itself(term x) { return x; }
#define TERM(x) _Generic((x), term : term_itself, default : term_of_number)(x)

static inline lw_dtype term_dtype(term x) { return k_dtype(x.builder, x.value); }
static inline bool is_float32(term x) { return term_dtype(x) == LW_F32; }
static inline bool can_fuse(term x) { return k_has_fma(x.builder); }
static inline int fraction_bits(term x) { return is_float32(x) ? 23 : 52; }
static inline int exponent_bias(term x) { return is_float32(x) ? 127 : 1023; }
static inline const number_list *row_for(term x, const number_list *table) { return &table[!is_float32(x)]; }

/* A constant of the model's dtype. */
term term_like(term model, double number);

/* One instruction; K_FMA becomes a product and a sum where the target lacks it. */
term term_apply(kernel_op op, const term *operands);

#define plus(x, y) term_apply(K_ADD, (term[]){TERM(x), TERM(y)})
#define minus(x, y) term_apply(K_SUB, (term[]){TERM(x), TERM(y)})
#define times(x, y) term_apply(K_MUL, (term[]){TERM(x), TERM(y)})
#define over(x, y) term_apply(K_DIV, (term[]){TERM(x), TERM(y)})
#define modulo(x, y) term_apply(K_REM, (term[]){TERM(x), TERM(y)})
#define mad(x, y, z) term_apply(K_FMA, (term[]){TERM(x), TERM(y), TERM(z)})
#define less(x, y) term_apply(K_LT, (term[]){TERM(x), TERM(y)})
#define at_most(x, y) term_apply(K_LE, (term[]){TERM(x), TERM(y)})
#define equal(x, y) term_apply(K_EQ, (term[]){TERM(x), TERM(y)})
#define unequal(x, y) term_apply(K_NE, (term[]){TERM(x), TERM(y)})
#define bit_and(x, y) term_apply(K_AND, (term[]){TERM(x), TERM(y)})
#define bit_or(x, y) term_apply(K_OR, (term[]){TERM(x), TERM(y)})
#define bit_xor(x, y) term_apply(K_XOR, (term[]){TERM(x), TERM(y)})
#define shift_left(x, y) term_apply(K_SHL, (term[]){TERM(x), TERM(y)})
#define shift_right(x, y) term_apply(K_SHR, (term[]){TERM(x), TERM(y)})
#define choose(condition, x, y) term_apply(K_SELECT, (term[]){condition, TERM(x), TERM(y)})

static inline term negated(term x) { return term_apply(K_NEG, &x); }
static inline term magnitude(term x) { return term_apply(K_ABS, &x); }
static inline term square_root(term x) { return term_apply(K_SQRT, &x); }
static inline term truncated(term x) { return term_apply(K_TRUNC, &x); }
static inline term squared(term x) { return times(x, x); }

static inline term converted(term x, lw_dtype dtype) {
    return term_of(x.builder, k_cast(x.builder, x.value, dtype));
}

/* The same bits as another kind of number. */
static inline term viewed(term x, dtype_kinds kind) {
    return term_of(x.builder, k_bitcast(x.builder, x.value, dtype_with(kind, dtype_size(term_dtype(x)))));
}
static inline term bits_of(term x) { return viewed(x, KIND_SIGNED); }
static inline term float_of(term bits) { return viewed(bits, KIND_FLOAT); }

static inline term sign_bit(term x) { return bit_and(bits_of(x), bits_of(term_like(x, -0.0))); }
static inline term flipped(term x, term sign) { return float_of(bit_xor(bits_of(x), sign)); }

/* Adding this to a far smaller float rounds that to a whole number, which the low bits of the sum then hold.
 * It needs no conversion between floats and integers, which many CPUs lack at 64 bits. */
static inline double rounder(term x) { return ldexp(1.5, fraction_bits(x)); }

/* The float whose exponent field is the low bits of `rounded`, and whose fraction is 0. */
static inline term as_exponent(term rounded) {
    return float_of(shift_left(bits_of(rounded), fraction_bits(rounded)));
}

static inline term rarely(term condition, term usual, routine_body *body, term x, term y) {
    return term_of(x.builder, k_rare(x.builder, condition.value, usual.value, body, x.value, y.value));
}

/* The polynomial in a table's row for x, and that which is left after dropping its constant term and dividing
 * by x. */
term series_at(term x, const number_list *table);
term series_rest_at(term x, const number_list *table);

/* x + x^3 P(x^2). */
term odd_series_at(term x, const number_list *table);

/* x as a high part with half of its bits, rounded towards 0, and the rest. */
term_pair term_halves(term x);

/* x y and its rounding error. */
term_pair long_product(term x, term y);

/* x y + z and its rounding error, where z is 0 or |x y| <= |z| / 2. */
term_pair long_mad(term x, term y, term z);

/* x y + z with one rounding, where the two nearly cancel. */
term cancelling_mad(term x, term y, term z);

#endif
