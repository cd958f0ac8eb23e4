/* Row kernels give the bits of a plain loop in the order that the IR spells out, in every back end, and their
 * tails touch nothing past a row. */
#include <string.h>

#include "base/error.h"
#include "support/check.h"
#include "support/compiling.h"
#include "support/interpreting.h"

enum { ROWS = 3, LENGTH_PARAMETER = ROW_COST + 1 };
enum { INPUT, OUTPUT, TOTALS, COLUMNS, PORT_COUNT };

static const port reductions[] = {{LW_F32, PORT_SUM, 1, -1}, {LW_F64, PORT_SUM, 1, -1},
                                  {LW_F32, PORT_MAX, 1, -1}, {LW_I8, PORT_MIN, 1, -1},
                                  {LW_U16, PORT_SUM, 1, -1}, {LW_I64, PORT_PRODUCT, 1, -1}};

/* Reduces each row and each column, and copies each row out backwards by way of an array. */
static const kernel *row_kernel(port reduction, bool has_fma) {
    kbuilder *b = kbuilder_for_rows(has_fma);
    lw_dtype dtype = reduction.dtype;
    in_port(b, dtype, 1), out_port(b, dtype, 1), out_port(b, dtype, 0), k_port(b, reduction);
    kvalue length = k_parameter(b, LENGTH_PARAMETER), start = k_mul(b, k_lane(b), length);
    kvalue zero = k_int(b, LW_I64, 0), array = k_array(b, dtype, LONGEST_SWEEP);
    kvalue total = k_variable(b, k_int(b, dtype, 0)), sweep = k_sweep(b, length), x = k_load(b, INPUT, start);
    k_total(b, total, reduction.role, x);
    k_store(b, COLUMNS, zero, x);
    k_write_along(b, array, zero, 1, x);
    k_prefetch(b, INPUT, k_add(b, start, length));
    k_end(b, sweep);
    k_store(b, TOTALS, k_lane(b), k_get(b, total));
    sweep = k_sweep(b, length);
    k_store(b, OUTPUT, start, k_read_along(b, array, k_sub(b, length, k_int(b, LW_I64, 1)), -1));
    k_end(b, sweep);
    return kbuilder_finish(b);
}

static scalar joined(port p, scalar x, scalar y) {
    return evaluate_op(reduction_op(p), p.dtype, p.dtype, (scalar[MAX_OPERANDS]){x, y});
}

static scalar total_of(port p, const void *elements, int64_t start, int64_t length) {
    scalar partials[PARTIALS];
    for (int i = 0; i < PARTIALS; i++) partials[i] = reduction_identity(p.role, p.dtype);
    for (int64_t i = 0; i < length; i++)
        partials[i % PARTIALS] = joined(p, partials[i % PARTIALS], scalar_load(p.dtype, elements, start + i));
    for (int half = PARTIALS / 2; half; half /= 2)
        for (int i = 0; i < half; i++) partials[i] = joined(p, partials[i], partials[i + half]);
    return partials[0];
}

static void **ports_for(port p, int64_t length) {
    const int64_t counts[PORT_COUNT] = {ROWS * length, ROWS * length, ROWS, length};
    void **ports = NEW(scratch(), void *, PORT_COUNT);
    for (int i = 0; i < PORT_COUNT; i++) ports[i] = before_guard_page(p.dtype, counts[i]);
    for (int64_t i = 0; i < ROWS * length; i++) {
        int64_t odd = 2 * (i * 37 % 101) - 99;
        scalar_store(p.dtype, ports[INPUT], i,
                     dtype_is(p.dtype, KIND_FLOAT) ? scalar_of_double(p.dtype, (double)odd / 7)
                                                   : scalar_of_int(p.dtype, odd));
    }
    for (int64_t i = 0; i < length; i++)
        scalar_store(p.dtype, ports[COLUMNS], i, reduction_identity(p.role, p.dtype));
    return ports;
}

static bool is_right(port p, void *const *ports, int64_t length) {
    bool right = true;
    for (int64_t i = 0; i < length; i++) {
        scalar column = reduction_identity(p.role, p.dtype);
        for (int64_t row = 0; row < ROWS; row++) {
            scalar x = scalar_load(p.dtype, ports[INPUT], row * length + i);
            column = joined(p, column, x);
            right &= x == scalar_load(p.dtype, ports[OUTPUT], (row + 1) * length - 1 - i);
        }
        right &= column == scalar_load(p.dtype, ports[COLUMNS], i);
    }
    for (int64_t row = 0; row < ROWS; row++)
        right &= total_of(p, ports[INPUT], row * length, length) == scalar_load(p.dtype, ports[TOTALS], row);
    return right;
}

static const int64_t lengths[] = {1, 7, 16, 27, 64, 93, LONGEST_SWEEP - 1, LONGEST_SWEEP};

TEST(the_interpreter_sweeps_rows) {
    for (int i = 0; interpreter_target(i); i++)
        for (const port *p = reductions; p < reductions + COUNT_OF(reductions); p++) {
            const target *cpu = interpreter_target(i);
            const interpreter *code = interpreter_for_target(row_kernel(*p, cpu->has_fma), cpu);
            for (int k = 0; k < COUNT_OF(lengths); k++) {
                void **ports = ports_for(*p, lengths[k]);
                interpret_range(code, ports, (int64_t[]){0, lengths[k]}, 0, ROWS);
                CHECK(is_right(*p, ports, lengths[k]));
            }
        }
}

static void sweep_natively(setting where, int index) {
    (void)index;
    for (const port *p = reductions; p < reductions + COUNT_OF(reductions); p++) {
        const kernel *k = row_kernel(*p, where.cpu->has_fma);
        native_code code = compile_kernel(k, where, dtypes[p->dtype].short_name);
        for (int i = 0; code.run && i < COUNT_OF(lengths); i++) {
            void **ports = ports_for(*p, lengths[i]);
            void *room = guarded_scratch(emitted_scratch_bytes(k, where.cpu));
            CHECK(code.run(&(launch){ports, (int64_t[]){0, lengths[i]}, room, .end = ROWS}));
            CHECK(is_right(*p, ports, lengths[i]));
        }
        if (code.run) library_close(code.library);
    }
}

TEST(native_code_sweeps_rows) { in_each_setting(sweep_natively); }
