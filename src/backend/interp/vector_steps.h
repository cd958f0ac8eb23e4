/* The vector steps, written once. Each instruction set's file includes this after it defines:
 *
 *   VECTOR_STEPS                     the name of its table
 *   VECTOR_BYTES, TARGET             its width, and the attribute that lets a function use it
 *   UNROLLING                        the vectors in one pass of a common step's loop
 *   FUSED_F32(a, b, c), ROOT_F32(a)  fma and sqrt, and the same for F64
 *   ROUND_F32(a, how)                where `how` is floor, ceil, trunc or rint
 *
 * Vectors are spelled out, because compilers will not vectorise rounding or selection under IEEE's rules. */
#include "backend/interp/steps.h"

#define DTYPE(name, element, word)                                                                           \
    typedef element element_##name;                                                                          \
    typedef word word_##name;
DTYPE(BOOL, int32_t, int32_t)
DTYPE(I8, int8_t, int8_t)
DTYPE(I16, int16_t, int16_t)
DTYPE(I32, int32_t, int32_t)
DTYPE(I64, int64_t, int64_t)
DTYPE(U8, uint8_t, int8_t)
DTYPE(U16, uint16_t, int16_t)
DTYPE(U32, uint32_t, int32_t)
DTYPE(U64, uint64_t, int64_t)
DTYPE(F32, float, int32_t)
DTYPE(F64, double, int64_t)

#define UNROLLED _Pragma("GCC unroll 16")
#define MAYBE_UNUSED __attribute__((unused))
#define VECTOR_OF(element)                                                                                   \
    element __attribute__((vector_size(LANES * sizeof(element)), aligned(1), may_alias))

/* Names the vectors of a step that works on T, and also reads or writes `Other`. */
#define DECLARE_VECTORS(T, Other)                                                                            \
    enum { LANES = MIN(LANE_BLOCK, VECTOR_BYTES / MAX(sizeof(element_##T), sizeof(element_##Other))) };      \
    typedef MAYBE_UNUSED element_##T element;                                                                \
    typedef MAYBE_UNUSED word_##T word;                                                                      \
    typedef VECTOR_OF(element_##T) vector;                                                                   \
    typedef MAYBE_UNUSED VECTOR_OF(word_##T) mask;                                                           \
    typedef MAYBE_UNUSED VECTOR_OF(element_##Other) other

#define SPLAT(source) ((vector)((mask){0} + (word)(source).bits))
#define AT(type, source, lane) (*(type *)((source).address + (lane) * (sizeof(type) / LANES)))
#define FETCH(source, lane, uniform) ((uniform) ? SPLAT(source) : AT(vector, source, lane))
#define EACH_PASS(start, vectors)                                                                            \
    for (size_t start = 0, end = (size_t)m->padded; start < end; start += (vectors)*LANES)
#define EACH_VECTOR(j, vectors)                                                                              \
    UNROLLED                                                                                                 \
        for (size_t j = 0; j < (vectors); j++)
#define VECTORS_IN_PASS(wanted) MIN(wanted, STEP_LANES / LANES)

#define DEFINE_STEP(name) static TARGET const step *name(const step *s, machine *m)

/* What each instruction gives for the vectors a, b, c and d. DIVISOR is 1 wherever b would trap. */
#define CONVERT __builtin_convertvector
#define BITS ((element)(8 * sizeof(element)))
#define CHOOSE(condition, x, y) ((vector)(((condition) & (mask)(x)) | (~(condition) & (mask)(y))))
#define MAGNITUDE (~(mask)SPLAT((cell){(scalar)1 << (8 * sizeof(element) - 1)}))
#define IN_WIDTH ((b >= 0) & (b < BITS))
#define DIVISOR                                                                                              \
    CHOOSE((b == 0) | (IS_SIGNED & (b == (element)-1) & ((mask)a == ~MAGNITUDE)), SPLAT((cell){1}), b)
#define IS_SIGNED ((word) - ((element)-1 < 1))

/* The bits of a NaN and of anything else, or-ed, are a NaN; those of 0 and -0 are -0. */
#define FLOAT_MIN ((vector)(((mask)a & ~(b < a)) | ((mask)b & ~(a < b))))
#define FLOAT_MAX ((vector)((((mask)a & ~(a < b)) | ((mask)b & ~(b < a))) ^ ((a == b) & ((mask)a ^ (mask)b))))

/* clang-format off */
/* ANY_SIZE works on unsigned bits, where overflow is defined, and serves signed integers too. Narrow integers
 * have only the plain form, so the tables of integers take their forms as arguments.
 *       shape    instruction     forms     result */
#define ANY_SIZE(X, T, Last, Either, Both)                                                                   \
    X(T, SELECT,  K_SELECT,       Both,     CHOOSE(condition, b, c))                                         \
    X(T, SPREAD,  STEP_BROADCAST, PLAIN,    a)                                                               \
    X(T, BINARY,  K_ADD,          Last,     a + b)                                                           \
    X(T, BINARY,  K_SUB,          Either,   a - b)                                                           \
    X(T, BINARY,  K_MUL,          Last,     a * b)                                                           \
    X(T, UNARY,   K_ABS,          PLAIN,    CHOOSE((mask)a < 0, -a, a))                                      \
    X(T, UNARY,   K_NEG,          PLAIN,    -a)                                                              \
    X(T, BINARY,  K_AND,          Last,     a & b)                                                           \
    X(T, BINARY,  K_OR,           Last,     a | b)                                                           \
    X(T, BINARY,  K_XOR,          Last,     a ^ b)                                                           \
    X(T, UNARY,   K_NOT,          PLAIN,    ~a)                                                              \
    X(T, BINARY,  K_SHL,          Last,     (a << (b & (BITS - 1))) & (vector)(b < BITS))                    \
    X(T, BINARY,  K_SHR,          Last,     (a >> (b & (BITS - 1))) & (vector)(b < BITS))                    \
    X(T, COMPARE, K_EQ,           Last,     a == b)                                                          \
    X(T, COMPARE, K_NE,           Last,     a != b)                                                          \
    ANY_SIGN(X, T, Last, Either)

#define ANY_SIGN(X, T, Last, Either)                                                                         \
    X(T, BINARY,  K_DIV,          PLAIN,    (a / DIVISOR) | (vector)(b == 0))                                \
    X(T, BINARY,  K_REM,          PLAIN,    CHOOSE(b == 0, a, a % DIVISOR))                                  \
    X(T, BINARY,  K_MIN,          Last,     CHOOSE(a < b, a, b))                                             \
    X(T, BINARY,  K_MAX,          Last,     CHOOSE(a < b, b, a))                                             \
    X(T, COMPARE, K_LT,           Either,   a < b)                                                           \
    X(T, COMPARE, K_LE,           Either,   a <= b)

#define SIGNED(X, T, Last, Either)                                                                           \
    X(T, BINARY,  K_SHR,          Last,     a >> ((b | ~IN_WIDTH) & (BITS - 1)))                             \
    ANY_SIGN(X, T, Last, Either)

#define FLOAT(X, T)                                                                                          \
    X(T, BINARY,  K_ADD,          LAST,     a + b)                                                           \
    X(T, BINARY,  K_SUB,          EITHER,   a - b)                                                           \
    X(T, BINARY,  K_MUL,          LAST,     a * b)                                                           \
    X(T, BINARY,  K_DIV,          EITHER,   a / b)                                                           \
    X(T, TERNARY, K_FMA,          BOTH,     FUSED_##T(a, b, c))                                              \
    X(T, TERNARY, STEP_FMS,       BOTH,     FUSED_##T(a, b, -c))                                             \
    X(T, TERNARY, STEP_FNMA,      BOTH,     FUSED_##T(-a, b, c))                                             \
    X(T, TERNARY, STEP_FNMS,      BOTH,     FUSED_##T(-a, b, -c))                                            \
    X(T, TERNARY, STEP_PRODUCT,   BOTH,     (a * b) * c)                                                     \
    X(T, TERNARY, STEP_IF_BELOW,  BOTH,     CHOOSE(a < d, b, c))                                             \
    X(T, TERNARY, STEP_IF_ABOVE,  BOTH,     CHOOSE(a > d, b, c))                                             \
    X(T, UNARY,   K_NEG,          PLAIN,    -a)                                                              \
    X(T, UNARY,   K_ABS,          PLAIN,    (vector)((mask)a & MAGNITUDE))                                   \
    X(T, BINARY,  K_MIN,          LAST,     FLOAT_MIN)                                                       \
    X(T, BINARY,  K_MAX,          LAST,     FLOAT_MAX)                                                       \
    X(T, UNARY,   K_SQRT,         PLAIN,    ROOT_##T(a))                                                     \
    X(T, UNARY,   K_FLOOR,        PLAIN,    ROUND_##T(a, floor))                                             \
    X(T, UNARY,   K_CEIL,         PLAIN,    ROUND_##T(a, ceil))                                              \
    X(T, UNARY,   K_TRUNC,        PLAIN,    ROUND_##T(a, trunc))                                             \
    X(T, UNARY,   K_RINT,         PLAIN,    ROUND_##T(a, rint))                                              \
    X(T, COMPARE, K_EQ,           LAST,     a == b)                                                          \
    X(T, COMPARE, K_NE,           LAST,     a != b)                                                          \
    X(T, COMPARE, K_LT,           EITHER,   a < b)                                                           \
    X(T, COMPARE, K_LE,           EITHER,   a <= b)

#define EACH_ARITHMETIC(X)                                                                                   \
    X(BOOL, SPREAD, STEP_BROADCAST, PLAIN, -a)                                                               \
    ANY_SIZE(X, U8, PLAIN, PLAIN, PLAIN) ANY_SIZE(X, U16, PLAIN, PLAIN, PLAIN)                               \
    ANY_SIZE(X, U32, LAST, EITHER, BOTH) ANY_SIZE(X, U64, LAST, EITHER, BOTH)                                \
    SIGNED(X, I8, PLAIN, PLAIN) SIGNED(X, I16, PLAIN, PLAIN)                                                 \
    SIGNED(X, I32, LAST, EITHER) SIGNED(X, I64, LAST, EITHER)                                                \
    FLOAT(X, F32) FLOAT(X, F64)

/* The sets of forms. */
#define PLAIN(X, ...) X(0, __VA_ARGS__)
#define LAST(X, ...) X(0, __VA_ARGS__) X(1, __VA_ARGS__)
#define EITHER(X, ...) LAST(X, __VA_ARGS__) X(2, __VA_ARGS__)
#define BOTH(X, ...) EITHER(X, __VA_ARGS__) X(3, __VA_ARGS__)

#define EXTREMA(X, T) X(T, K_MIN, CHOOSE(a < b, a, b)) X(T, K_MAX, CHOOSE(a < b, b, a))
#define TOTALS(X, T) X(T, K_ADD, a + b) X(T, K_MUL, a * b)
#define EACH_REDUCTION(X)                                                                                    \
    TOTALS(X, U8) TOTALS(X, U16) TOTALS(X, U32) TOTALS(X, U64) TOTALS(X, F32) TOTALS(X, F64)                 \
    EXTREMA(X, U8) EXTREMA(X, U16) EXTREMA(X, U32) EXTREMA(X, U64)                                           \
    EXTREMA(X, I8) EXTREMA(X, I16) EXTREMA(X, I32) EXTREMA(X, I64)                                           \
    X(F32, K_MIN, FLOAT_MIN) X(F32, K_MAX, FLOAT_MAX) X(F64, K_MIN, FLOAT_MIN) X(F64, K_MAX, FLOAT_MAX)

#define TO_WORDS(X, From, how) X(U8, From, how) X(U16, From, how) X(U32, From, how) X(U64, From, how)
#define TO_SIGNED(X, From, how) X(I8, From, how) X(I16, From, how) X(I32, From, how) X(I64, From, how)
#define TO_FLOATS(X, From, how) X(F32, From, how) X(F64, From, how)
#define FROM_NARROW(X, From) TO_WORDS(X, From, AS_IN_C) X(BOOL, From, NONZERO)
#define FROM_WIDE(X, From) FROM_NARROW(X, From) TO_FLOATS(X, From, AS_IN_C)
#define FROM_FLOAT(X, From) TO_WORDS(X, From, SATURATED) TO_SIGNED(X, From, SATURATED) X(BOOL, From, NONZERO)
#define EACH_CAST(X)                                                                                         \
    TO_WORDS(X, BOOL, COUNTED) TO_FLOATS(X, BOOL, COUNTED)                                                   \
    FROM_NARROW(X, I8) FROM_NARROW(X, U8) FROM_NARROW(X, I16) FROM_NARROW(X, U16)                            \
    FROM_WIDE(X, I32) FROM_WIDE(X, U32) FROM_WIDE(X, I64) FROM_WIDE(X, U64)                                  \
    FROM_FLOAT(X, F32) FROM_FLOAT(X, F64) X(F64, F32, AS_IN_C) X(F32, F64, AS_IN_C)

#define EACH_POLYNOMIAL(X) X(F32, 0) X(F32, 1) X(F64, 0) X(F64, 1)
/* clang-format on */

/* The shapes of arithmetic steps: how each finds its operands and leaves its result. */
#define LOOP_OVER(T, Other, statements)                                                                      \
    {                                                                                                        \
        DECLARE_VECTORS(T, Other);                                                                           \
        MAYBE_UNUSED cell out = m->cells[s->result], x = operand_cell(s, m, 0), y = operand_cell(s, m, 1),   \
                          z = operand_cell(s, m, 2);                                                         \
        MAYBE_UNUSED vector d = SPLAT(operand_cell(s, m, 3));                                                \
        EACH_PASS (start, VECTORS_IN_PASS(COMMON ? UNROLLING : 1))                                           \
            EACH_VECTOR (j, VECTORS_IN_PASS(COMMON ? UNROLLING : 1)) {                                       \
                size_t i = start + j * LANES;                                                                \
                statements;                                                                                  \
            }                                                                                                \
        return s + 1;                                                                                        \
    }
#define TWO_OPERANDS(form)                                                                                   \
    vector a = FETCH(x, i, (form)&NEXT_TO_LAST_UNIFORM);                                                     \
    vector b = FETCH(y, i, (form)&LAST_UNIFORM)
#define LAST_OPERANDS(form)                                                                                  \
    vector b = FETCH(y, i, (form)&NEXT_TO_LAST_UNIFORM);                                                     \
    vector c = FETCH(z, i, (form)&LAST_UNIFORM)
#define GIVE(result) AT(vector, out, i) = (vector)(result)

#define SPREAD(T, form, result) LOOP_OVER(T, T, vector a = SPLAT(x); GIVE(result))
#define UNARY(T, form, result) LOOP_OVER(T, T, vector a = AT(vector, x, i); GIVE(result))
#define BINARY(T, form, result) LOOP_OVER(T, T, TWO_OPERANDS(form); GIVE(result))
#define TERNARY(T, form, result)                                                                             \
    LOOP_OVER(T, T, vector a = AT(vector, x, i); LAST_OPERANDS(form); GIVE(result))
#define COMPARE(T, form, result)                                                                             \
    LOOP_OVER(T, BOOL, TWO_OPERANDS(form); AT(other, out, i) = CONVERT(result, other))
#define SELECT(T, form, result)                                                                              \
    LOOP_OVER(T, BOOL, mask condition = CONVERT(AT(other, x, i), mask); LAST_OPERANDS(form); GIVE(result))

/* Only common steps are unrolled: doing all would double the time that this file takes to compile. */
#define DEFINE_FORM(form, T, shape, op, result)                                                              \
    DEFINE_STEP(op##_##T##_##form) {                                                                         \
        enum { COMMON = sizeof(element_##T) >= 4 && (int)op != K_DIV && (int)op != K_REM };                  \
        shape(T, form, result)                                                                               \
    }
#define DEFINE_ARITHMETIC(T, shape, op, forms, result) forms(DEFINE_FORM, T, shape, op, result)
EACH_ARITHMETIC(DEFINE_ARITHMETIC)

/* The ways to cast the vector a. */
#define AS_IN_C(To) CONVERT(a, other)
#define NONZERO(To) CONVERT(a != 0, other)
#define COUNTED(To) CONVERT(-a, other)
#define SATURATED(To)                                                                                        \
    ({                                                                                                       \
        const bool is_signed = (element_##To) - 1 < 1;                                                       \
        const uint64_t half = (uint64_t)1 << (8 * sizeof(element_##To) - 1 - is_signed);                     \
        const element limit = 2 * (element)half;                                                             \
        mask low = a <= (is_signed ? -limit : 0), high = a >= limit;                                         \
        other inside = CONVERT((vector)((mask)a & ~low & (a < limit)), other);                               \
        inside | (CONVERT(low, other) & (element_##To)(2 * half)) |                                          \
            (CONVERT(high, other) & (element_##To)(2 * half - 1));                                           \
    })
#define DEFINE_CAST(To, From, how)                                                                           \
    DEFINE_STEP(cast_##To##_##From) {                                                                        \
        enum { COMMON = false };                                                                             \
        LOOP_OVER(From, To, vector a = AT(vector, x, i); AT(other, out, i) = how(To))                        \
    }
EACH_CAST(DEFINE_CAST)

#define DEFINE_REDUCTION(T, op, result)                                                                      \
    DEFINE_STEP(accumulate_##op##_##T) {                                                                     \
        DECLARE_VECTORS(T, T);                                                                               \
        cell partials = {.address = port_partials(s, m)}, x = operand_cell(s, m, 2);                         \
        vector totals[PARTIALS / LANES];                                                                     \
        UNROLLED                                                                                             \
            for (size_t j = 0; j < PARTIALS; j += LANES) totals[j / LANES] = AT(vector, partials, j);        \
        for (size_t i = 0, end = (size_t)m->count; i + PARTIALS <= end; i += PARTIALS)                       \
            UNROLLED                                                                                         \
                for (size_t j = 0; j < PARTIALS; j += LANES) {                                               \
                    vector a = totals[j / LANES], b = AT(vector, x, i + j);                                  \
                    totals[j / LANES] = result;                                                              \
                }                                                                                            \
        UNROLLED                                                                                             \
            for (size_t j = 0; j < PARTIALS; j += LANES) AT(vector, partials, j) = totals[j / LANES];        \
        if (m->count % PARTIALS) accumulate_tail(s, m);                                                      \
        return s + 1;                                                                                        \
    }
EACH_REDUCTION(DEFINE_REDUCTION)

/* The vectors of a pass are independent, and so hide each other's latency. */
#define DEFINE_POLYNOMIAL(T, uniform)                                                                        \
    DEFINE_STEP(polynomial_##T##_##uniform) {                                                                \
        DECLARE_VECTORS(T, T);                                                                               \
        enum { WAYS = VECTORS_IN_PASS(UNROLLING) };                                                          \
        cell out = m->cells[s->result], first = operand_cell(s, m, 0), variable = operand_cell(s, m, 1);     \
        const cell *coefficients = &m->cells[s->operands[2]];                                                \
        const int64_t all_terms = s->detail;                                                                 \
        EACH_PASS (i, WAYS) {                                                                                \
            vector sum[WAYS], x[WAYS], square[WAYS];                                                         \
            EACH_VECTOR (j, WAYS) {                                                                          \
                sum[j] = FETCH(first, i + j * LANES, uniform);                                               \
                x[j] = AT(vector, variable, i + j * LANES);                                                  \
                square[j] = x[j] * x[j];                                                                     \
            }                                                                                                \
            const cell *next = coefficients;                                                                 \
            for (int64_t terms = all_terms; terms > 1; terms >>= 1) {                                        \
                vector c = SPLAT(*next++);                                                                   \
                if (terms & 1) {                                                                             \
                    vector d = SPLAT(*next++);                                                               \
                    EACH_VECTOR (j, WAYS) {                                                                  \
                        vector pair = FUSED_##T(x[j], c, d);                                                 \
                        sum[j] = FUSED_##T(sum[j], square[j], pair);                                         \
                    }                                                                                        \
                } else {                                                                                     \
                    EACH_VECTOR (j, WAYS) sum[j] = FUSED_##T(sum[j], x[j], c);                               \
                }                                                                                            \
            }                                                                                                \
            EACH_VECTOR (j, WAYS) AT(vector, out, i + j * LANES) = sum[j];                                   \
        }                                                                                                    \
        return s + 1;                                                                                        \
    }
EACH_POLYNOMIAL(DEFINE_POLYNOMIAL)

#define LIST_FORM(form, T, op) .arithmetic[op][LW_##T][form] = op##_##T##_##form,
#define LIST_ARITHMETIC(T, shape, op, forms, result) forms(LIST_FORM, T, op)
#define LIST_CAST(To, From, how) .cast[LW_##To][LW_##From] = cast_##To##_##From,
#define LIST_REDUCTION(T, op, result) .accumulate[op][LW_##T] = accumulate_##op##_##T,
#define LIST_POLYNOMIAL(T, uniform) .polynomial[LW_##T][uniform] = polynomial_##T##_##uniform,

const vector_steps VECTOR_STEPS = {EACH_ARITHMETIC(LIST_ARITHMETIC) EACH_CAST(LIST_CAST)
                                       EACH_REDUCTION(LIST_REDUCTION) EACH_POLYNOMIAL(LIST_POLYNOMIAL)};
