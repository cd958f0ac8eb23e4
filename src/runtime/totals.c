/* Totals. A sum of floats can have millions of slots, so its loops are written apart, to be fast. */
#include "runtime/totals.h"

#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "lanewise/settings.h"

enum { PIECE_SLOTS = 1 << 14 };

typedef union real_bits {
    scalar bits;
    double real;
} real_bits;

static double real_of(scalar bits) { return (real_bits){bits}.real; }

static scalar bits_of(double real) { return (real_bits){.real = real}.bits; }

static lw_dtype total_dtype(port p) { return dtype_is(p.dtype, KIND_FLOAT) ? LW_F64 : p.dtype; }

static bool is_float_sum(port p) { return p.role == PORT_SUM && dtype_is(p.dtype, KIND_FLOAT); }

static scalar combined(port p, scalar total, scalar term) {
    return evaluate_op(reduction_op(p), total_dtype(p), total_dtype(p),
                       (const scalar[MAX_OPERANDS]){total, term});
}

static void reset_slots(partial_results p) {
    lw_dtype dtype = p.reduction.dtype;
    scalar start = reduction_identity(p.reduction.role, dtype);
    if (!start) memset(p.elements, 0, (size_t)(p.slots * p.each * dtype_size(dtype)));
    for (int64_t i = 0; start && i < p.slots * p.each; i++) scalar_store(dtype, p.elements, i, start);
}

/* In pairs, half the remaining terms apart. */
#define PAIR(x, i) ((double)(x)[i] + (double)(x)[(i) + 8])
#define EIGHT(x, i) ((PAIR(x, i) + PAIR(x, (i) + 4)) + (PAIR(x, (i) + 2) + PAIR(x, (i) + 6)))
_Static_assert(PARTIALS == 16, "a float sum spells out its terms");

static double sum_of_floats(const float *terms) { return EIGHT(terms, 0) + EIGHT(terms, 1); }

static double sum_of_doubles(const double *terms) { return EIGHT(terms, 0) + EIGHT(terms, 1); }

static inline void add_slots(partial_results p, scalar *totals, bool first, lw_dtype dtype, int each) {
    for (int64_t slot = 0; slot < p.slots; slot++) {
        const float *floats = (const float *)p.elements + slot * each;
        const double *doubles = (const double *)p.elements + slot * (dtype == LW_F64 ? each : 0);
        double sum = dtype == LW_F32 ? (each == 1 ? *floats : sum_of_floats(floats))
                                     : (each == 1 ? *doubles : sum_of_doubles(doubles));
        totals[slot] = bits_of(first ? sum : real_of(totals[slot]) + sum);
    }
}

/* Negating makes the least the greatest. A NaN stays, and 0 is above -0. */
static double extreme_of(partial_results p, int64_t slot) {
    double sign = p.reduction.role == PORT_MAX ? 1 : -1, greatest = -INFINITY;
    for (int64_t i = slot * p.each; i < (slot + 1) * p.each; i++) {
        double x = sign * (p.reduction.dtype == LW_F32 ? ((const float *)p.elements)[i]
                                                       : ((const double *)p.elements)[i]);
        if (isnan(x)) return x;
        if (x == 0 && greatest == 0 && !signbit(x)) greatest = x;
        greatest = x > greatest ? x : greatest;
    }
    return sign * greatest;
}

static scalar total_of(partial_results p, int64_t slot) {
    port r = p.reduction;
    if (r.role >= PORT_MIN && dtype_is(r.dtype, KIND_FLOAT)) return bits_of(extreme_of(p, slot));
    scalar total = reduction_identity(r.role, total_dtype(r));
    for (int64_t i = slot * p.each; i < (slot + 1) * p.each; i++)
        total = combined(r, total, scalar_cast(total_dtype(r), r.dtype, scalar_load(r.dtype, p.elements, i)));
    return total;
}

static void total_slots(partial_results p, scalar *totals, bool first) {
    port r = p.reduction;
    if (is_float_sum(r) && r.dtype == LW_F32 && p.each == 1) {
        add_slots(p, totals, first, LW_F32, 1);
        return;
    }
    if (is_float_sum(r)) {
        add_slots(p, totals, first, r.dtype, p.each);
        return;
    }
    for (int64_t slot = 0; slot < p.slots; slot++) {
        scalar total = total_of(p, slot);
        totals[slot] = first ? total : combined(r, totals[slot], total);
    }
}

/* A reduction with many slots has few tasks, or one, so idle threads share the passes over its slots. */
typedef struct pass {
    partial_results over;
    scalar *totals; /* NULL to reset */
    bool first;
} pass;

static void pass_over_piece(void *context, int piece, int worker) {
    (void)worker;
    const pass *p = context;
    partial_results part = p->over;
    int64_t start = (int64_t)piece * PIECE_SLOTS;
    part.slots = MIN(PIECE_SLOTS, part.slots - start);
    part.elements = (char *)part.elements + start * part.each * dtype_size(part.reduction.dtype);
    if (p->totals)
        total_slots(part, p->totals + start, p->first);
    else
        reset_slots(part);
}

static void run_pass(pass *p) {
    if (p->over.slots <= PIECE_SLOTS)
        pass_over_piece(p, 0, 0);
    else
        pool_run((int)divided_up(p->over.slots, PIECE_SLOTS), lw_threads(), pass_over_piece, p);
}

void partials_reset(partial_results p) { run_pass(&(pass){.over = p}); }

void partials_total(partial_results p, scalar *totals, bool first) { run_pass(&(pass){p, totals, first}); }

void totals_combine(port p, scalar *totals, const scalar *later, int64_t slots) {
    if (is_float_sum(p))
        for (int64_t slot = 0; slot < slots; slot++)
            totals[slot] = bits_of(real_of(totals[slot]) + real_of(later[slot]));
    else
        for (int64_t slot = 0; slot < slots; slot++) totals[slot] = combined(p, totals[slot], later[slot]);
}

void totals_store(port p, const scalar *totals, int64_t slots, void *elements) {
    if (p.dtype == LW_F32)
        for (int64_t slot = 0; slot < slots; slot++) ((float *)elements)[slot] = (float)real_of(totals[slot]);
    else if (dtype_size(p.dtype) == sizeof *totals)
        memcpy(elements, totals, (size_t)slots * sizeof *totals);
    else
        for (int64_t slot = 0; slot < slots; slot++) scalar_store(p.dtype, elements, slot, totals[slot]);
}
