/* The builder: what it shares, what it folds, and what it must leave alone. */
#include "support/check.h"
#include "support/interpreting.h"

static kvalue input(kbuilder *b, lw_dtype dtype) { return load_at(b, in_port(b, dtype, 1), 0); }

static kernel_op op_of(const kbuilder *b, kvalue v) { return k_instruction(b, v).op; }

static kvalue real(kbuilder *b, double value) { return k_real(b, LW_F64, value); }

static kvalue index_of(kbuilder *b, int64_t i) { return k_int(b, LW_I64, i); }

TEST(equal_values_are_shared_in_either_order) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue x = input(b, LW_F64), y = input(b, LW_F64);
    CHECK(k_add(b, x, y) == k_add(b, y, x) && k_sub(b, x, y) != k_sub(b, y, x));
    CHECK(load_at(b, 0, 0) == x && real(b, 0) != real(b, -0.0) && real(b, 0) != k_real(b, LW_F32, 0));
    CHECK(k_mul(b, x, y) != k_exact(b, K_MUL, x, y, NO_VALUE));
}

TEST(folding_keeps_the_meaning_that_ieee_gives) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue x = input(b, LW_F64);
    CHECK(op_of(b, k_mul(b, real(b, 0), x)) == K_MUL && op_of(b, k_add(b, x, real(b, 0))) == K_ADD);
    CHECK(op_of(b, k_sub(b, x, x)) == K_SUB && op_of(b, k_sub(b, real(b, 0), x)) == K_SUB);
    CHECK(op_of(b, k_div(b, x, real(b, 3))) == K_DIV && op_of(b, k_div(b, x, real(b, 0x1p-1070))) == K_DIV);
    CHECK(op_of(b, k_eq(b, x, x)) == K_EQ);
    CHECK(k_mul(b, x, real(b, 1)) == x && k_div(b, x, real(b, 1)) == x && k_neg(b, k_neg(b, x)) == x);
    CHECK(k_add(b, x, real(b, -0.0)) == x && k_sub(b, x, real(b, 0)) == x);
    CHECK(k_mul(b, real(b, -1), x) == k_neg(b, x) && k_div(b, x, real(b, 4)) == k_mul(b, x, real(b, 0.25)));
}

TEST(products_that_differ_in_sign_are_shared) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue x = input(b, LW_F64), y = input(b, LW_F64), z = input(b, LW_F64), product = k_mul(b, x, y);
    CHECK(k_mul(b, k_neg(b, x), y) == k_neg(b, product) && k_mul(b, k_neg(b, x), k_neg(b, y)) == product);
    CHECK(k_mul(b, x, real(b, -3)) == k_neg(b, k_mul(b, x, real(b, 3))));
    CHECK(k_add(b, k_mul(b, x, k_neg(b, y)), z) == k_sub(b, z, product));
}

TEST(moving_signs_keeps_the_sign_of_a_zero) {
    static kvalue (*const operations[])(kbuilder *, kvalue, kvalue) = {k_add, k_sub, k_mul, k_div};
    double xs[] = {0, 0, -0.0, -0.0, 2, 2, 0}, ys[] = {0, -0.0, 0, -0.0, 2, -2, 2}, found[COUNT_OF(xs)];
    for (int choice = 0; choice < 16; choice++) {
        kbuilder *b = kbuilder_new(false, true);
        kvalue x = input(b, LW_F64), y = input(b, LW_F64);
        x = choice & 1 ? k_neg(b, x) : x, y = choice & 2 ? k_neg(b, y) : y;
        store_at(b, out_port(b, LW_F64, 1), 0, operations[choice / 4](b, x, y));
        interpret(kbuilder_finish(b), (void *[]){xs, ys, found}, COUNT_OF(xs));
        for (int i = 0; i < COUNT_OF(xs); i++) {
            double p = choice & 1 ? -xs[i] : xs[i], q = choice & 2 ? -ys[i] : ys[i];
            double expected = (double[]){p + q, p - q, p * q, p / q}[choice / 4];
            bool same = found[i] == expected && !signbit(found[i]) == !signbit(expected);
            CHECK(isnan(expected) ? isnan(found[i]) : same);
        }
    }
}

TEST(the_zero_of_differentiation_absorbs_and_vanishes) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue x = input(b, LW_F64), condition = input(b, LW_BOOL), zero = k_zero(b, LW_F64);
    CHECK(k_mul(b, zero, x) == zero && k_mul(b, real(b, INFINITY), zero) == zero &&
          k_div(b, zero, x) == zero);
    CHECK(k_add(b, x, zero) == x && k_sub(b, x, zero) == x && k_sub(b, zero, x) == k_neg(b, x));
    CHECK(k_neg(b, zero) == zero && k_cast(b, zero, LW_F32) == k_zero(b, LW_F32));
    CHECK(k_select(b, condition, zero, zero) == zero && k_select(b, k_int(b, LW_BOOL, 1), zero, x) == zero);
    CHECK(k_div(b, x, zero) == k_div(b, x, real(b, 0)) && k_max(b, zero, x) == k_max(b, real(b, 0), x));
    CHECK(op_of(b, k_exact(b, K_MUL, zero, x, NO_VALUE)) == K_MUL);
}

TEST(an_index_becomes_one_value_plus_one_constant) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue i = k_parameter(b, 0), j = k_parameter(b, 1), six = index_of(b, 6);
    kvalue row = k_mul(b, k_add(b, i, index_of(b, 2)), six), column = k_sub(b, j, index_of(b, 5));
    CHECK(k_add(b, row, column) == k_add(b, k_add(b, k_mul(b, i, six), j), index_of(b, 7)));
    CHECK(k_sub(b, i, i) == index_of(b, 0) && k_mul(b, i, index_of(b, 0)) == index_of(b, 0));
}

TEST(casts_merge_only_where_nothing_is_lost) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue narrow = input(b, LW_F32), full = input(b, LW_F64), count = input(b, LW_I8);
    CHECK(k_cast(b, k_cast(b, narrow, LW_F64), LW_F32) == narrow);
    CHECK(k_cast(b, k_cast(b, full, LW_F32), LW_F64) != full);
    CHECK(k_cast(b, k_cast(b, count, LW_U16), LW_I64) != k_cast(b, count, LW_I64));
    CHECK(k_bitcast(b, k_bitcast(b, full, LW_I64), LW_F64) == full);
}

TEST(sign_copysign_and_the_order_of_bools) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue no = k_int(b, LW_BOOL, 0), yes = k_int(b, LW_BOOL, 1);
    CHECK(k_lt(b, no, yes) == yes && k_lt(b, yes, yes) == no && k_le(b, yes, no) == no &&
          k_le(b, no, no) == yes);
    CHECK(k_min(b, no, yes) == no && k_max(b, no, yes) == yes);
    CHECK(k_sign(b, real(b, -3)) == real(b, -1) && k_sign(b, real(b, -0.0)) == real(b, -0.0));
    CHECK(k_sign(b, real(b, NAN)) == real(b, NAN) && k_sign(b, k_int(b, LW_U8, 200)) == k_int(b, LW_U8, 1));
    CHECK(k_copysign(b, real(b, 2), real(b, -0.0)) == real(b, -2));
    CHECK(k_copysign(b, real(b, -2), real(b, 5)) == real(b, 2));
}

TEST(a_value_is_uniform_until_a_lane_enters_it) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue shared = k_sqrt(b, load_at(b, in_port(b, LW_F64, 0), 3));
    CHECK(k_instruction(b, shared).uniform && !k_instruction(b, k_add(b, shared, input(b, LW_F64))).uniform);
    CHECK(!k_instruction(b, load_at(b, k_port(b, (port){LW_F64, PORT_IN, 0, 2}), 0)).uniform);
    CHECK(kbuilder_finish(b)->parameter_count == 3);
}

TEST(a_value_ends_with_its_loop_but_a_constant_does_not) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue x = input(b, LW_F64), loop = k_loop(b, index_of(b, 2)), inside = k_sqrt(b, x), seven = real(b, 7);
    k_end(b, loop);
    CHECK(k_sqrt(b, x) != inside && real(b, 7) == seven);
    CHECK_FAILS(LW_ERROR_INTERNAL, "in_scope", k_floor(b, inside));
    CHECK_FAILS(LW_ERROR_INTERNAL, "in_scope", k_load(b, 0, loop));
    CHECK_FAILS(LW_ERROR_INTERNAL, "dtype", k_add(b, x, index_of(b, 1)));
}

TEST(reads_are_shared_until_a_write_or_a_loop) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue variable = k_variable(b, real(b, 1)), first = k_get(b, variable);
    CHECK(k_get(b, variable) == first);
    k_set(b, variable, real(b, 2));
    kvalue second = k_get(b, variable);
    CHECK(second != first && k_get(b, variable) == second);
    k_loop(b, index_of(b, 2));
    CHECK(k_get(b, variable) != second);
}

static kvalue difference(kbuilder *b, kvalue x, kvalue y) { return k_sub(b, x, y); }

static kvalue first_argument(kbuilder *b, kvalue x, kvalue y) { return k_add(b, y, y), x; }

TEST(a_rare_call_on_constants_folds) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue x = input(b, LW_F64), no = k_int(b, LW_BOOL, 0), yes = k_int(b, LW_BOOL, 1);
    CHECK(k_rare(b, no, x, difference, real(b, 5), real(b, 2)) == x);
    CHECK(k_rare(b, yes, x, difference, real(b, 5), real(b, 2)) == real(b, 3));
    CHECK(k_rare(b, yes, x, first_argument, real(b, 5), real(b, 2)) == real(b, 5));
}
