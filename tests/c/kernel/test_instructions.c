/* Every arithmetic instruction, on every dtype and at its edge values, against plain C: as evaluate_op gives
 * it, as the builder folds it, and as the interpreter runs it on tiles and on uniform values. */
#include <float.h>
#include <inttypes.h>

#include "kernel/passes.h"
#include "support/check.h"
#include "support/interpreting.h"

typedef __int128 wide;

typedef struct edges {
    scalar items[48];
    int count;
} edges;

static bool is_float(lw_dtype dtype) { return dtype_is(dtype, KIND_FLOAT); }

static edges edge_values(lw_dtype dtype) {
    static const double reals[] = {0,        -0.0,     1,         -1,        2,        -0.5,     0.5,
                                   1.5,      2.5,      -2.5,      0.1,       3,        127.5,    -128.5,
                                   255.9,    65536,    0x1p31,    -0x1p31,   0x1p32,   0x1p63,   -0x1p63,
                                   0x1p64,   8388609,  0x1p-140,  0x1p-1070, 0x1p127,  0x1p1023, FLT_MAX,
                                   -DBL_MAX, INFINITY, -INFINITY, NAN,       0x1.8p63, 3e9,      40000.5};
    static const int64_t integers[] = {0,
                                       1,
                                       -1,
                                       2,
                                       -2,
                                       3,
                                       7,
                                       -7,
                                       8,
                                       15,
                                       16,
                                       31,
                                       32,
                                       63,
                                       64,
                                       100,
                                       256,
                                       0x1000001,
                                       0x20000020000001,
                                       -0x7fffff7fffffffff};
    edges found = {{0, 1}, dtype == LW_BOOL ? 2 : 0};
    if (dtype == LW_BOOL) return found;
    for (int i = 0; i < (is_float(dtype) ? COUNT_OF(reals) : COUNT_OF(integers)); i++)
        found.items[found.count++] =
            is_float(dtype) ? scalar_of_double(dtype, reals[i]) : scalar_of_int(dtype, integers[i]);
    if (is_float(dtype)) return found;
    found.items[found.count++] = sign_bit(dtype);
    found.items[found.count++] = sign_bit(dtype) - 1;
    return found;
}

static wide as_wide(lw_dtype dtype, scalar bits) {
    return dtype_is(dtype, KIND_SIGNED) ? (wide)scalar_as_int(dtype, bits) : (wide)bits;
}

static wide plain_integer(kernel_op op, lw_dtype dtype, wide a, wide b) {
    bool long_shift = b < 0 || b >= 8 * dtype_size(dtype);
    switch (op) {
    case K_ADD: return a + b;
    case K_SUB: return a - b;
    case K_MUL: return (uint64_t)a * (uint64_t)b;
    case K_DIV: return b ? a / b : -1;
    case K_REM: return b ? a % b : a;
    case K_NEG: return -a;
    case K_ABS: return a < 0 ? -a : a;
    case K_MIN: return MIN(a, b);
    case K_MAX: return MAX(a, b);
    case K_AND: return a & b;
    case K_OR: return a | b;
    case K_XOR: return a ^ b;
    case K_NOT: return dtype == LW_BOOL ? !a : ~a;
    case K_SHL: return long_shift ? 0 : (uint64_t)a << b;
    case K_SHR: return long_shift ? -(a < 0) : a >> b;
    case K_EQ: return a == b;
    case K_NE: return a != b;
    case K_LT: return a < b;
    case K_LE: return a <= b;
    default: return a;
    }
}

/* A double has digits enough that rounding twice changes no float32 result, but for fma's. */
static double plain_real(kernel_op op, lw_dtype dtype, double a, double b, double c) {
    switch (op) {
    case K_ADD: return a + b;
    case K_SUB: return a - b;
    case K_MUL: return a * b;
    case K_DIV: return a / b;
    case K_FMA: return dtype == LW_F32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
    case K_NEG: return -a;
    case K_ABS: return fabs(a);
    case K_MIN: return isnan(a) || isnan(b) ? NAN : a == b ? (signbit(a) ? a : b) : fmin(a, b);
    case K_MAX: return isnan(a) || isnan(b) ? NAN : a == b ? (signbit(a) ? b : a) : fmax(a, b);
    case K_SQRT: return sqrt(a);
    case K_FLOOR: return floor(a);
    case K_CEIL: return ceil(a);
    case K_TRUNC: return trunc(a);
    case K_RINT: return nearbyint(a);
    case K_EQ: return a == b;
    case K_NE: return a != b;
    case K_LT: return a < b;
    default: return a <= b;
    }
}

typedef struct subject {
    kernel_op op;
    lw_dtype dtype, operand_dtype;
} subject;

static lw_dtype dtype_of_operand(subject s, int j) {
    return s.op == K_SELECT && j == 0 ? LW_BOOL : s.operand_dtype;
}

static scalar expected_result(subject s, const scalar *x) {
    lw_dtype from = s.operand_dtype;
    if (s.op == K_SELECT) return x[0] ? x[1] : x[2];
    if (s.op == K_CAST) return scalar_cast(s.dtype, from, x[0]);
    if (s.op == K_BITCAST) return x[0];
    if (!is_float(from))
        return scalar_of_int(s.dtype,
                             (int64_t)plain_integer(s.op, from, as_wide(from, x[0]), as_wide(from, x[1])));
    return scalar_of_double(s.dtype, plain_real(s.op, from, scalar_as_double(from, x[0]),
                                                scalar_as_double(from, x[1]), scalar_as_double(from, x[2])));
}

static void check_result(subject s, const char *how, const scalar *x, scalar found) {
    scalar expected = expected_result(s, x);
    if (isnan(scalar_as_double(s.dtype, expected)) && isnan(scalar_as_double(s.dtype, found))) return;
    CHECK_THAT(found == expected,
               "%s %s to %s of %" PRIx64 ", %" PRIx64 ", %" PRIx64 " (%s): %" PRIx64 ", not %" PRIx64,
               kernel_ops[s.op].name, dtypes[s.operand_dtype].name, dtypes[s.dtype].name, x[0], x[1], x[2],
               how, found, expected);
}

/* Every pair of edge values; a third operand takes them in turn. */
typedef struct cases {
    int count;
    scalar (*operands)[3];
    void *columns[3];
} cases;

static cases make_cases(subject s) {
    int arity = kernel_ops[s.op].operand_count;
    edges values[] = {edge_values(dtype_of_operand(s, 0)), edge_values(s.operand_dtype)};
    cases all = {.count = values[0].count * (arity > 1 ? values[1].count : 1)};
    all.operands = arena_allocate(scratch(), (size_t)all.count, sizeof *all.operands);
    for (int j = 0; j < arity; j++) {
        all.columns[j] = NEW(scratch(), scalar, all.count);
        for (int i = 0; i < all.count; i++) {
            int choice = j == 0 ? i : j == 1 ? i / values[0].count : i + 3 * (i / values[0].count) + 1;
            all.operands[i][j] = values[j > 0].items[choice % values[j > 0].count];
            scalar_store(dtype_of_operand(s, j), all.columns[j], i, all.operands[i][j]);
        }
    }
    return all;
}

static kvalue build_subject(kbuilder *b, subject s, const kvalue *x) {
    if (s.op == K_CAST) return k_cast(b, x[0], s.dtype);
    return s.op == K_BITCAST ? k_bitcast(b, x[0], s.dtype) : k_exact(b, s.op, x[0], x[1], x[2]);
}

/* The operands in the set `fixed` are those of one case in all lanes: constants, or else uniform loads. */
static void check_lanes(subject s, cases all, const target *cpu, int fixed, int fixed_case,
                        bool as_constants) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue x[] = {NO_VALUE, NO_VALUE, NO_VALUE};
    void *ports[4] = {NEW(scratch(), scalar, all.count)};
    int out = out_port(b, s.dtype, 1);
    for (int j = 0; j < kernel_ops[s.op].operand_count; j++) {
        bool is_fixed = fixed >> j & 1;
        x[j] = load_at(b, in_port(b, dtype_of_operand(s, j), !is_fixed), is_fixed ? fixed_case : 0);
        if (is_fixed && as_constants)
            x[j] = k_constant(b, dtype_of_operand(s, j), all.operands[fixed_case][j]);
        ports[j + 1] = all.columns[j];
    }
    store_at(b, out, 0, build_subject(b, s, x));
    interpret_range(interpreter_for_target(kbuilder_finish(b), cpu), ports, NULL, 0, all.count);
    for (int i = 0; i < all.count; i++) {
        scalar operands[3];
        for (int j = 0; j < 3; j++) operands[j] = all.operands[fixed >> j & 1 ? fixed_case : i][j];
        check_result(s, as_constants ? "constant" : cpu->name, operands, scalar_load(s.dtype, ports[0], i));
    }
}

static void each_subject(void (*check)(subject s, cases all)) {
    for (kernel_op op = K_ADD; op <= K_BITCAST; op++)
        for (lw_dtype from = LW_BOOL; from <= LW_F64; from++)
            for (lw_dtype to = LW_BOOL; to <= LW_F64; to++) {
                bool exists = op == K_BITCAST ? to != LW_BOOL && dtype_size(to) == dtype_size(from)
                                              : op == K_CAST || to == (is_comparison(op) ? LW_BOOL : from);
                if (!exists || !dtype_is(from, accepted_kinds(op))) continue;
                trap guard; /* so that each subject's memory is freed */
                trap_enter(&guard);
                if (CAUGHT(&guard)) fail_again(&guard.failure);
                subject s = {op, to, from};
                check(s, make_cases(s));
                trap_leave(&guard);
            }
}

static void check_evaluation(subject s, cases all) {
    for (int i = 0; i < all.count; i++)
        check_result(s, "evaluated", all.operands[i],
                     evaluate_op(s.op, s.dtype, s.operand_dtype, all.operands[i]));
}

TEST(evaluation_agrees_with_plain_c) { each_subject(check_evaluation); }

static void check_tiles(subject s, cases all) {
    for (int i = 0; interpreter_target(i); i++)
        for (int fixed = 0; fixed < 1 << kernel_ops[s.op].operand_count; fixed++)
            for (int turn = 0; turn < (fixed ? 4 : 1); turn++)
                check_lanes(s, all, interpreter_target(i), fixed, (all.count / 3 + 1) * turn % all.count,
                            false);
}

TEST(tiles_agree_with_plain_c_whichever_operands_are_uniform) { each_subject(check_tiles); }

static void check_folding(subject s, cases all) {
    int step = edge_values(dtype_of_operand(s, 0)).count + 1;
    for (int j = 0; j < kernel_ops[s.op].operand_count; j++)
        for (int i = 0; i < all.count; i += step) check_lanes(s, all, current_target(), 1 << j, i, true);
}

TEST(folding_with_a_constant_operand_changes_no_bit) { each_subject(check_folding); }

static void check_one_lane(subject s, cases all) {
    kbuilder *b = kbuilder_new(true, true);
    kvalue x[] = {NO_VALUE, NO_VALUE, NO_VALUE}, i = k_loop(b, k_int(b, LW_I64, all.count));
    void *ports[] = {NEW(scratch(), scalar, all.count), all.columns[0], all.columns[1], all.columns[2]};
    int out = out_port(b, s.dtype, 0);
    for (int j = 0; j < kernel_ops[s.op].operand_count; j++)
        x[j] = k_load(b, in_port(b, dtype_of_operand(s, j), 0), i);
    k_store(b, out, i, build_subject(b, s, x));
    k_end(b, i);
    interpret(kbuilder_finish(b), ports, 1);
    for (int at = 0; at < all.count; at++)
        check_result(s, "single", all.operands[at], scalar_load(s.dtype, ports[0], at));
}

TEST(a_single_kernel_agrees_with_plain_c) { each_subject(check_one_lane); }
