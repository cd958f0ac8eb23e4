/* What the instructions from K_ADD to K_LE do to one element. These are inline so that a caller who names the
 * instruction gets its code alone; others call evaluate_op. */
#ifndef LW_KERNEL_ARITHMETIC_H
#define LW_KERNEL_ARITHMETIC_H

#include <math.h>

#include "kernel/kernel.h"

#define DEFINE_FLOAT_ARITHMETIC(name, real, word, suffix)                                                    \
    static inline scalar name(kernel_op op, scalar x, scalar y, scalar z) {                                  \
        union {                                                                                              \
            word bits;                                                                                       \
            real value;                                                                                      \
        } first = {(word)x}, second = {(word)y}, third = {(word)z}, result = {0};                            \
        real a = first.value, b = second.value;                                                              \
        switch (op) {                                                                                        \
        case K_ADD: result.value = a + b; break;                                                             \
        case K_SUB: result.value = a - b; break;                                                             \
        case K_MUL: result.value = a * b; break;                                                             \
        case K_DIV: result.value = a / b; break;                                                             \
        case K_FMA: result.value = fma##suffix(a, b, third.value); break;                                    \
        case K_NEG: result.value = -a; break;                                                                \
        case K_ABS: result.value = fabs##suffix(a); break;                                                   \
        case K_SQRT: result.value = sqrt##suffix(a); break;                                                  \
        case K_FLOOR: result.value = floor##suffix(a); break;                                                \
        case K_CEIL: result.value = ceil##suffix(a); break;                                                  \
        case K_TRUNC: result.value = trunc##suffix(a); break;                                                \
        case K_RINT: result.value = rint##suffix(a); break;                                                  \
        case K_MIN: return a == b ? x | y : a < b || isnan(a) ? x : y;                                       \
        case K_MAX: return a == b ? x & y : a > b || isnan(a) ? x : y;                                       \
        case K_EQ: return a == b;                                                                            \
        case K_NE: return a != b;                                                                            \
        case K_LT: return a < b;                                                                             \
        default: return a <= b;                                                                              \
        }                                                                                                    \
        return result.bits;                                                                                  \
    }

DEFINE_FLOAT_ARITHMETIC(float32_arithmetic, float, uint32_t, f)
DEFINE_FLOAT_ARITHMETIC(float64_arithmetic, double, uint64_t, )
#undef DEFINE_FLOAT_ARITHMETIC

/* A bool is an unsigned integer of one bit. */
static inline scalar integer_arithmetic(kernel_op op, unsigned width, bool is_signed, scalar x, scalar y) {
    scalar ones = UINT64_MAX >> (64 - width), sign = (scalar)is_signed << (width - 1);
    int64_t signed_x = (int64_t)((x ^ sign) - sign), signed_y = (int64_t)((y ^ sign) - sign);
    bool less = (x ^ sign) < (y ^ sign);
    switch (op) {
    case K_ADD: return (x + y) & ones;
    case K_SUB: return (x - y) & ones;
    case K_MUL: return (x * y) & ones;
    case K_DIV:
        if (!y) return ones;
        return !is_signed ? x / y : (y == ones ? -x : (scalar)(signed_x / signed_y)) & ones;
    case K_REM:
        if (!y) return x;
        return !is_signed ? x % y : y == ones ? 0 : (scalar)(signed_x % signed_y) & ones;
    case K_NEG: return -x & ones;
    case K_ABS: return x & sign ? -x & ones : x;
    case K_MIN: return less ? x : y;
    case K_MAX: return less ? y : x;
    case K_AND: return x & y;
    case K_OR: return x | y;
    case K_XOR: return x ^ y;
    case K_NOT: return x ^ ones;
    case K_SHL: return y < width ? (x << y) & ones : 0;
    case K_SHR: return is_signed ? (scalar)(signed_x >> MIN(y, width - 1)) & ones : y < width ? x >> y : 0;
    case K_EQ: return x == y;
    case K_NE: return x != y;
    case K_LT: return less;
    case K_LE: return less || x == y;
    default: return x; /* an integer rounds to itself */
    }
}

#endif
