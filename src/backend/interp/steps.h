/* Steps: what the interpreter runs. Each is a function and the cells that it works on.
 *
 * A uniform value's cell holds its bits. A varying value's cell holds the address of a tile of lanes: a
 * register, a row of an array, or part of a port. In a register a bool is a mask of 32 bits. */
#ifndef LW_BACKEND_INTERP_STEPS_H
#define LW_BACKEND_INTERP_STEPS_H

#include "backend/backend.h"
#include "kernel/kernel.h"

/* Arithmetic runs on a multiple of this many lanes, so its loops can be unrolled and have no tails. */
enum { STEP_LANES = 32 };

typedef union cell {
    scalar bits;
    int64_t number;
    char *address;
} cell;

/* One thread's state, at the start of its scratch. */
typedef struct machine {
    const routine *routines;
    const launch *call;
    char *arrays;
    int64_t fuel;   /* the work left before the next poll, negative once it gives up */
    int64_t width;  /* the lanes in a row of an array */
    int64_t first;  /* this tile's first lane, which in a sweep is 0 */
    int64_t row;    /* what LANE gives where that is uniform */
    int64_t count;  /* the lanes in this tile. Only these touch a port or call a routine. */
    int64_t padded; /* the lanes that arithmetic runs on: the count, up to a multiple of STEP_LANES */
    cell cells[];   /* first each port's address and stride, then the constants */
} machine;

/* Work is counted in instructions on one lane, and the call of a step is worth this many. */
enum { CALL_WORK = 32, WORK_BETWEEN_POLLS = 1 << 22 };

static inline int64_t step_work(const machine *m, int64_t steps) { return steps * (m->padded + CALL_WORK); }

/* Counts work, and polls when it is time. False if the launch must give up. */
bool spend_work(machine *m, int64_t work);

typedef struct step step;

/* Returns the step to run next. A result may be in just the place of an operand, but overlaps it no other
 * way.
 */
typedef const step *step_function(const step *s, machine *m);

struct step {
    step_function *run;
    int32_t result, operands[MAX_OPERANDS];
    uint8_t op, dtype, operand_dtype, size; /* for the functions that serve several */
    int64_t detail;
};

static inline cell operand_cell(const step *s, const machine *m, int j) { return m->cells[s->operands[j]]; }

/* A step of memory has a port or an array first, then an index, to which it adds its detail. */
static inline int64_t element_index(const step *s, const machine *m) {
    return (int64_t)(operand_cell(s, m, 1).bits + (uint64_t)s->detail);
}

static inline int64_t lane_index(const char *indices, bool wide, int64_t lane) {
    return wide ? ((const int64_t *)indices)[lane] : ((const int32_t *)indices)[lane];
}

static inline int64_t port_stride(const step *s, const machine *m) {
    return m->cells[s->operands[0] + 1].number;
}

/* Where the tile's first lane finds its element. */
static inline char *port_element(const step *s, const machine *m) {
    return operand_cell(s, m, 0).address + (m->first * port_stride(s, m) + element_index(s, m)) * s->size;
}

static inline char *port_partials(const step *s, const machine *m) {
    return operand_cell(s, m, 0).address + element_index(s, m) * PARTIALS * s->size;
}

static inline char *array_row(const step *s, const machine *m) {
    return operand_cell(s, m, 0).address + element_index(s, m) * m->width * s->size;
}

/* Steps on uniform values. */
step_function *scalar_arithmetic(kernel_op op, lw_dtype operand_dtype);
step_function copy_scalar, load_scalar, store_scalar, accumulate_scalar, accumulate_in_row, read_scalar,
    write_scalar, rare_scalar;
step_function get_parameter, get_lane, locate_array;

/* Steps of control. The detail of each is how far it jumps. An IF and a WHILE are both a jump_unless, whose
 * operand is the condition. */
step_function begin_loop, end_loop, jump_unless, jump_unless_any, end_program;

/* Steps that move tiles. */
step_function copy_lanes, number_lanes, rare_lanes, locate_row, load_lanes, aim_at_port, store_lanes;
step_function fill_array, drain_array;

/* Steps whose index is a tile, of operand_dtype. They touch no lane past the tile's count. */
step_function gather_port, gather_array, scatter_array, scatter_partials;

/* The steps of a row kernel, where a sweep is one tile. Those of memory are load_lanes, aim_at_port and
 * store_lanes for an array: their last operand is the stride. */
step_function begin_sweep, position_lanes, load_along, aim_along, store_along;

/* Around an `accumulate` into PARTIALS lanes of a register. The detail of the first is the identity. */
step_function begin_total, end_total;

/* Whether any of the first `count` masks is set. */
bool any_set(const char *masks, int64_t count);

/* Combines the lanes that are left after the tile's last whole block. */
void accumulate_tail(const step *s, const machine *m);

/* Vector steps do the arithmetic instructions, and these. */
enum {
    STEP_BROADCAST = K_BITCAST + 1,
    STEP_FMS,      /* a * b - c */
    STEP_FNMA,     /* -(a * b) + c */
    STEP_FNMS,     /* -(a * b) - c */
    STEP_PRODUCT,  /* (a * b) * c */
    STEP_IF_BELOW, /* a < d ? b : c, where d is uniform */
    STEP_IF_ABOVE, /* a > d ? b : c */
    VECTOR_OP_COUNT
};

/* A form says which of the first three operands are uniform. */
enum { LAST_UNIFORM = 1, NEXT_TO_LAST_UNIFORM = 2, FORM_COUNT = 4 };

/* Indexed by the dtype of the last operand. Where only bits matter, the unsigned dtype stands for all of its
 * size. Every instruction has form 0, and the common ones have others. */
typedef struct vector_steps {
    step_function *arithmetic[VECTOR_OP_COUNT][DTYPE_COUNT][FORM_COUNT];
    step_function *accumulate[K_MAX + 1][DTYPE_COUNT];
    step_function *cast[DTYPE_COUNT][DTYPE_COUNT]; /* to, from. Narrow integers reach floats through int32. */

    /* Horner's rule, by whether the first sum is uniform. The operands are that sum, x, and the first of the
     * cells that hold the coefficients. The detail has a bit for each term, lowest first, and a 1 above them:
     * 0 is sum * x + c, and 1 is sum * x^2 + (x * c + d). */
    step_function *polynomial[DTYPE_COUNT][2];
} vector_steps;

extern const vector_steps baseline_steps;
#ifdef __x86_64__
extern const vector_steps avx2_steps, avx512_steps;
#endif

#endif
