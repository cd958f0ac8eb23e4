/* The steps on uniform values. A program for one lane has only these, and those of control. */
#include <string.h>

#include "backend/interp/steps.h"
#include "kernel/arithmetic.h"

static const step *give(const step *s, machine *m, scalar bits) {
    m->cells[s->result].bits = bits;
    return s + 1;
}

static scalar operand_bits(const step *s, const machine *m, int j) { return operand_cell(s, m, j).bits; }

static const step *evaluate_any(const step *s, machine *m) {
    scalar operands[] = {operand_bits(s, m, 0), operand_bits(s, m, 1), operand_bits(s, m, 2)};
    return give(s, m, evaluate_op(s->op, s->dtype, s->operand_dtype, operands));
}

static const step *select_scalar(const step *s, machine *m) {
    return give(s, m, operand_bits(s, m, operand_bits(s, m, 0) ? 1 : 2));
}

/* The common instructions have functions of their own, which compile to little more than the instruction. */
/* clang-format off */
#define ON_F32(op, x, y, z) float32_arithmetic(op, x, y, z)
#define ON_F64(op, x, y, z) float64_arithmetic(op, x, y, z)
#define ON_I32(op, x, y, z) integer_arithmetic(op, 32, true, x, y)
#define ON_I64(op, x, y, z) integer_arithmetic(op, 64, true, x, y)
#define NUMBER_OPS(X, T)                                                                                     \
    X(T, K_ADD) X(T, K_SUB) X(T, K_MUL) X(T, K_DIV) X(T, K_NEG) X(T, K_ABS) X(T, K_MIN) X(T, K_MAX)          \
    X(T, K_EQ) X(T, K_NE) X(T, K_LT) X(T, K_LE)
#define FLOAT_OPS(X, T) NUMBER_OPS(X, T) X(T, K_FMA) X(T, K_SQRT)
#define INTEGER_OPS(X, T) NUMBER_OPS(X, T) X(T, K_REM) X(T, K_AND) X(T, K_OR) X(T, K_XOR) X(T, K_SHL) X(T, K_SHR)
#define EACH_COMMON(X) FLOAT_OPS(X, F32) FLOAT_OPS(X, F64) INTEGER_OPS(X, I32) INTEGER_OPS(X, I64)
/* clang-format on */

#define DEFINE_COMMON(T, op)                                                                                 \
    __attribute__((flatten)) static const step *op##_##T(const step *s, machine *m) {                        \
        return give(s, m, ON_##T(op, operand_bits(s, m, 0), operand_bits(s, m, 1), operand_bits(s, m, 2)));  \
    }
EACH_COMMON(DEFINE_COMMON)

step_function *scalar_arithmetic(kernel_op op, lw_dtype operand_dtype) {
#define LIST_COMMON(T, op) [op][LW_##T] = op##_##T,
    static step_function *const common[K_BITCAST + 1][DTYPE_COUNT] = {EACH_COMMON(LIST_COMMON)};
    if (op == K_SELECT) return select_scalar;
    return common[op][operand_dtype] ? common[op][operand_dtype] : evaluate_any;
}

static scalar element_at(const step *s, const char *address) {
    uint32_t half = 0;
    uint64_t whole = 0;
    if (s->size == sizeof whole) return memcpy(&whole, address, sizeof whole), whole;
    if (s->size == sizeof half) return memcpy(&half, address, sizeof half), half;
    return scalar_load(s->dtype, address, 0);
}

static const step *put_element(const step *s, char *address, scalar bits) {
    if (s->size == sizeof(uint64_t))
        memcpy(address, &bits, sizeof(uint64_t));
    else if (s->size == sizeof(uint32_t))
        memcpy(address, &bits, sizeof(uint32_t));
    else
        scalar_store(s->dtype, address, 0, bits);
    return s + 1;
}

const step *copy_scalar(const step *s, machine *m) { return give(s, m, operand_bits(s, m, 0)); }

const step *load_scalar(const step *s, machine *m) { return give(s, m, element_at(s, port_element(s, m))); }

const step *store_scalar(const step *s, machine *m) {
    return put_element(s, port_element(s, m), operand_bits(s, m, 2));
}

const step *read_scalar(const step *s, machine *m) { return give(s, m, element_at(s, array_row(s, m))); }

const step *write_scalar(const step *s, machine *m) {
    return put_element(s, array_row(s, m), operand_bits(s, m, 2));
}

static void combine_at(const step *s, char *partial, scalar bits) {
    scalar operands[] = {element_at(s, partial), bits};
    put_element(s, partial,
                s->op == K_ADD && s->dtype == LW_F32   ? float32_arithmetic(K_ADD, operands[0], bits, 0)
                : s->op == K_ADD && s->dtype == LW_F64 ? float64_arithmetic(K_ADD, operands[0], bits, 0)
                                                       : evaluate_op(s->op, s->dtype, s->dtype, operands));
}

static void combine(const step *s, const machine *m, int64_t lane, scalar bits) {
    combine_at(s, port_partials(s, m) + lane % PARTIALS * s->size, bits);
}

const step *accumulate_in_row(const step *s, machine *m) {
    combine_at(s, port_element(s, m), operand_bits(s, m, 2));
    return s + 1;
}

const step *accumulate_scalar(const step *s, machine *m) {
    combine(s, m, m->first, operand_bits(s, m, 2));
    return s + 1;
}

void accumulate_tail(const step *s, const machine *m) {
    for (int64_t i = m->count - m->count % PARTIALS; i < m->count; i++)
        combine(s, m, i, element_at(s, operand_cell(s, m, 2).address + i * s->size));
}

const step *scatter_partials(const step *s, machine *m) {
    char *partials = operand_cell(s, m, 0).address;
    const char *terms = operand_cell(s, m, 2).address;
    for (int64_t i = 0; i < m->count; i++) {
        int64_t at = lane_index(operand_cell(s, m, 1).address, s->operand_dtype == LW_I64, i) * PARTIALS +
                     i % PARTIALS;
        if (s->op == K_ADD && s->dtype == LW_F32)
            ((float *)partials)[at] += ((const float *)terms)[i];
        else if (s->op == K_ADD && s->dtype == LW_F64)
            ((double *)partials)[at] += ((const double *)terms)[i];
        else
            combine_at(s, partials + at * s->size, element_at(s, terms + i * s->size));
    }
    return s + 1;
}

const step *begin_total(const step *s, machine *m) {
    for (int i = 0; i < PARTIALS; i++)
        put_element(s, m->cells[s->result].address + i * s->size, (scalar)s->detail);
    return s + 1;
}

const step *end_total(const step *s, machine *m) {
    char *partials = operand_cell(s, m, 0).address;
    for (int half = PARTIALS / 2; half; half /= 2)
        for (int i = 0; i < half; i++)
            combine_at(s, partials + i * s->size, element_at(s, partials + (i + half) * s->size));
    return give(s, m, element_at(s, partials));
}

const step *rare_scalar(const step *s, machine *m) {
    if (!operand_bits(s, m, 0)) return give(s, m, operand_bits(s, m, 1));
    return give(s, m,
                evaluate_routine(&m->routines[s->detail], operand_bits(s, m, 2), operand_bits(s, m, 3)));
}

const step *get_parameter(const step *s, machine *m) {
    return give(s, m, (scalar)m->call->parameters[s->detail]);
}

const step *get_lane(const step *s, machine *m) { return give(s, m, (scalar)m->row); }

const step *locate_array(const step *s, machine *m) {
    m->cells[s->result].address = m->arrays + s->detail * m->width;
    return s + 1;
}
