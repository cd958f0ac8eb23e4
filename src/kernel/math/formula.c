/* The parts that formulas are made of: single operations, polynomials, and products that keep their error. */
#include "kernel/math/formula.h"

term term_like(term model, double number) {
    lw_dtype dtype = term_dtype(model);
    kbuilder *b = model.builder;
    return term_of(b,
                   dtype_is(dtype, KIND_FLOAT) ? k_real(b, dtype, number) : k_int(b, dtype, (int64_t)number));
}

term term_apply(kernel_op op, const term *operands) {
    const term *model = op == K_SELECT ? &operands[1] : &operands[0];
    while (!model->builder) model++;
    kbuilder *b = model->builder;
    kvalue values[3] = {NO_VALUE, NO_VALUE, NO_VALUE};
    for (int i = 0; i < kernel_ops[op].operand_count; i++)
        values[i] = operands[i].builder ? operands[i].value : term_like(*model, operands[i].number).value;
    if (op == K_FMA && !k_has_fma(b)) {
        kvalue product = k_exact(b, K_MUL, values[0], values[1], NO_VALUE);
        return term_of(b, k_exact(b, K_ADD, product, values[2], NO_VALUE));
    }
    return term_of(b, k_exact(b, op, values[0], values[1], values[2]));
}

/* Horner's rule has the fewest operations, but each waits for the last. So while a polynomial is long,
 * neighbouring terms are paired into one of half the degree in x^2, at the cost of that square. */
static term paired_polynomial(term x, const double *coefficients, int count) {
    enum { LONGEST_CHAIN = 5 };
    term terms[COUNT_OF((number_list){0}.items)] = {0};
    for (int i = 0; i < count; i++) terms[i] = term_like(x, coefficients[i]);
    for (; count > LONGEST_CHAIN; count = (count + 1) / 2, x = squared(x))
        for (int i = 0; i < count; i += 2)
            terms[i / 2] = i + 1 < count ? mad(x, terms[i + 1], terms[i]) : terms[i];
    term sum = terms[count - 1];
    for (int i = count - 2; i >= 0; i--) sum = mad(sum, x, terms[i]);
    return sum;
}

term series_rest_at(term x, const number_list *table) {
    const number_list *row = row_for(x, table);
    return paired_polynomial(x, row->items + 1, row->count - 1);
}

/* The largest term is added last, so that only one rounding is of its size. */
term series_at(term x, const number_list *table) {
    return mad(series_rest_at(x, table), x, row_for(x, table)->items[0]);
}

term odd_series_at(term x, const number_list *table) {
    /* Adding 0 makes the cube of -0 positive, so that a series that starts below 0 keeps a zero's sign. */
    term square = squared(x);
    return mad(mad(x, square, 0.0), series_at(square, table), x);
}

term_pair term_halves(term x) {
    term high = float_of(bit_and(bits_of(x), -ldexp(1, fraction_bits(x) / 2 + 1)));
    return (term_pair){high, minus(x, high)};
}

term_pair long_product(term x, term y) {
    term product = times(x, y);
    if (can_fuse(x)) return (term_pair){product, mad(x, y, negated(product))};
    term_pair a = term_halves(x), b = term_halves(y);
    term error = minus(times(a.high, b.high), product);
    return (term_pair){product, mad(a.low, b.low, mad(a.low, b.high, mad(a.high, b.low, error)))};
}

term cancelling_mad(term x, term y, term z) {
    if (can_fuse(x)) return mad(x, y, z);
    term_pair product = long_product(x, y);
    return plus(plus(product.high, z), product.low);
}

term_pair long_mad(term x, term y, term z) {
    term sum = mad(x, y, z);
    return (term_pair){sum, cancelling_mad(x, y, minus(z, sum))};
}
