/* Totals. A sum of floats can have millions of slots, so its loops are written apart, to be fast. */
#include "runtime/totals.h"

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

static void reset_slots(port p, void *partials, int64_t slots) {
    scalar start = reduction_identity(p.role, p.dtype);
    if (!start) memset(partials, 0, (size_t)(slots * PARTIALS * dtype_size(p.dtype)));
    for (int64_t i = 0; start && i < slots * PARTIALS; i++) scalar_store(p.dtype, partials, i, start);
}

/* In pairs, half the remaining terms apart. */
#define PAIR(x, i) ((double)(x)[i] + (double)(x)[(i) + 8])
#define EIGHT(x, i) ((PAIR(x, i) + PAIR(x, (i) + 4)) + (PAIR(x, (i) + 2) + PAIR(x, (i) + 6)))
_Static_assert(PARTIALS == 16, "a float sum spells out its terms");

static double sum_of_floats(const float *terms) { return EIGHT(terms, 0) + EIGHT(terms, 1); }

static double sum_of_doubles(const double *terms) { return EIGHT(terms, 0) + EIGHT(terms, 1); }

static void total_slots(port p, const void *partials, int64_t slots, scalar *totals, bool first) {
    if (is_float_sum(p)) {
        for (int64_t slot = 0; slot < slots; slot++) {
            double sum = p.dtype == LW_F32 ? sum_of_floats((const float *)partials + slot * PARTIALS)
                                           : sum_of_doubles((const double *)partials + slot * PARTIALS);
            totals[slot] = bits_of(first ? sum : real_of(totals[slot]) + sum);
        }
        return;
    }
    for (int64_t slot = 0; slot < slots; slot++) {
        scalar total = reduction_identity(p.role, total_dtype(p));
        for (int64_t i = slot * PARTIALS; i < (slot + 1) * PARTIALS; i++)
            total =
                combined(p, total, scalar_cast(total_dtype(p), p.dtype, scalar_load(p.dtype, partials, i)));
        totals[slot] = first ? total : combined(p, totals[slot], total);
    }
}

/* A reduction with many slots has few tasks, or one, so idle threads share the passes over its slots. */
typedef struct pass {
    port reduction;
    char *partials;
    int64_t slots;
    scalar *totals; /* NULL to reset */
    bool first;
} pass;

static void pass_over_piece(void *context, int piece, int worker) {
    (void)worker;
    const pass *p = context;
    int64_t start = (int64_t)piece * PIECE_SLOTS, count = MIN(PIECE_SLOTS, p->slots - start);
    char *partials = p->partials + start * PARTIALS * dtype_size(p->reduction.dtype);
    if (p->totals)
        total_slots(p->reduction, partials, count, p->totals + start, p->first);
    else
        reset_slots(p->reduction, partials, count);
}

static void run_pass(pass *p) {
    if (p->slots <= PIECE_SLOTS)
        pass_over_piece(p, 0, 0);
    else
        pool_run((int)(round_up(p->slots, PIECE_SLOTS) / PIECE_SLOTS), lw_threads(), pass_over_piece, p);
}

void partials_reset(port p, void *partials, int64_t slots) { run_pass(&(pass){p, partials, .slots = slots}); }

void partials_total(port p, void *partials, int64_t slots, scalar *totals, bool first) {
    run_pass(&(pass){p, partials, slots, totals, first});
}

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
