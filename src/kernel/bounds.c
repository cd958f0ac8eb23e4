/* The bounds of integers. Indices are wrapped and clamped before use, and for most that come from a loop's
 * counter this proves it needless. A value that may wrap round has the bounds of its dtype. */
#include "kernel/draft.h"

static const bounds ANY = {INT64_MIN, INT64_MAX};

static bounds bounds_of_dtype(lw_dtype dtype) {
    if (!has_bounds(dtype)) return ANY;
    return (bounds){scalar_as_int(dtype, scalar_lowest(dtype)), scalar_as_int(dtype, scalar_highest(dtype))};
}

bool fits_in(bounds value, lw_dtype dtype) {
    bounds room = bounds_of_dtype(dtype);
    return value.low >= room.low && value.high <= room.high;
}

static bounds either(bounds x, bounds y) { return (bounds){MIN(x.low, y.low), MAX(x.high, y.high)}; }

/* Sums, differences and products are at their extremes where their operands are. */
static bounds at_corners(kernel_op op, bounds x, bounds y) {
    bounds all = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t first = corner & 1 ? x.high : x.low, second = corner & 2 ? y.high : y.low, result = 0;
        if (op == K_ADD   ? __builtin_add_overflow(first, second, &result)
            : op == K_SUB ? __builtin_sub_overflow(first, second, &result)
                          : __builtin_mul_overflow(first, second, &result))
            return ANY;
        all = either(all, (bounds){result, result});
    }
    return all;
}

static bounds of_two(kernel_op op, bounds x, bounds y) {
    bool natural = x.low >= 0 && y.low >= 0;
    switch (op) {
    case K_ADD:
    case K_SUB:
    case K_MUL: return at_corners(op, x, y);
    case K_MIN: return (bounds){MIN(x.low, y.low), MIN(x.high, y.high)};
    case K_MAX: return (bounds){MAX(x.low, y.low), MAX(x.high, y.high)};
    case K_DIV: return natural && y.low ? (bounds){x.low / y.high, x.high / y.low} : ANY;
    case K_REM: return natural && y.low ? (bounds){0, MIN(x.high, y.high - 1)} : ANY;
    case K_SHR: return natural && y.low < 64 ? (bounds){0, x.high >> y.low} : ANY;
    case K_AND: return y.low >= 0 ? (bounds){0, y.high} : ANY;
    default: return ANY;
    }
}

static bounds before_wrapping(const kbuilder *b, const instruction *in) {
    const bounds *known = b->bounds.items;
    const kvalue *operands = in->operands;
    switch (in->op) {
    case K_ZERO:
    case K_CONSTANT:
        return (bounds){scalar_as_int(in->dtype, in->immediate), scalar_as_int(in->dtype, in->immediate)};
    case K_LOOP: return (bounds){0, MAX(known[operands[0]].high, 1) - 1};
    case K_NEG: return at_corners(K_SUB, (bounds){0, 0}, known[operands[0]]);
    case K_SELECT: return either(known[operands[1]], known[operands[2]]);
    case K_CAST: return known[operands[0]];
    default:
        return is_arithmetic(in->op) && kernel_ops[in->op].operand_count == 2
                   ? of_two(in->op, known[operands[0]], known[operands[1]])
                   : ANY;
    }
}

bounds find_bounds(const kbuilder *b, const instruction *in) {
    if (!has_bounds(in->dtype)) return ANY;
    bounds exact = before_wrapping(b, in);
    return fits_in(exact, in->dtype) ? exact : bounds_of_dtype(in->dtype);
}

static kvalue decided(kbuilder *b, bool always, bool never) {
    return always || never ? k_constant(b, LW_BOOL, always) : NO_VALUE;
}

kvalue fold_by_bounds(kbuilder *b, const instruction *in) {
    kvalue first = in->operands[0], second = in->operands[1];
    if (second == NO_VALUE || !has_bounds(k_dtype(b, second))) return NO_VALUE;
    bounds x = b->bounds.items[first], y = b->bounds.items[second];
    bool apart = x.high < y.low || y.high < x.low;
    switch (in->op) {
    case K_LT: return decided(b, x.high < y.low, x.low >= y.high);
    case K_LE: return decided(b, x.high <= y.low, x.low > y.high);
    case K_EQ: return decided(b, false, apart);
    case K_NE: return decided(b, apart, false);
    case K_MIN: return x.high <= y.low ? first : y.high <= x.low ? second : NO_VALUE;
    case K_MAX: return x.low >= y.high ? first : y.low >= x.high ? second : NO_VALUE;
    case K_REM: return x.low >= 0 && x.high < y.low ? first : NO_VALUE;
    default: return NO_VALUE;
    }
}
