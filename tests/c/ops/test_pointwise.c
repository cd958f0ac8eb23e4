/* The values of pointwise operations, against the C library and against written-out edge cases. */
#include "ops/expect.h"

TEST(elementary_functions_are_the_c_librarys) {
    static const struct {
        lw_value (*ours)(lw_value);
        double (*theirs)(double);
    } functions[] = {
        {lw_sqrt, sqrt},   {lw_cbrt, cbrt}, {lw_exp, exp},     {lw_exp2, exp2},     {lw_expm1, expm1},
        {lw_log, log},     {lw_log2, log2}, {lw_log10, log10}, {lw_log1p, log1p},   {lw_sin, sin},
        {lw_cos, cos},     {lw_tan, tan},   {lw_asin, asin},   {lw_acos, acos},     {lw_atan, atan},
        {lw_sinh, sinh},   {lw_cosh, cosh}, {lw_tanh, tanh},   {lw_asinh, asinh},   {lw_acosh, acosh},
        {lw_atanh, atanh}, {lw_erf, erf},   {lw_erfc, erfc},   {lw_lgamma, lgamma}, {lw_abs, fabs},
        {lw_floor, floor}, {lw_ceil, ceil}, {lw_trunc, trunc}, {lw_rint, rint},
    };
    const double points[] = {-1.5, -0.3, 0.6, 2.5};
    for (int f = 0; f < COUNT_OF(functions); f++) {
        double expected[4];
        for (int i = 0; i < 4; i++) expected[i] = functions[f].theirs(points[i]);
        EXPECT_ALL(functions[f].ours(vector_of(LW_F64, 4, points)), "f64[4]", 4, expected);
    }
    EXPECT_NEAR(lw_atan2(1, -2), "~f64[]", atan2(1, -2));
    EXPECT_NEAR(lw_hypot(3e200, 4e200), "~f64[]", 5e200);
    EXPECT(lw_rsqrt(VECTOR(LW_F64, 4, 0)), "f64[2]", 0.5, INFINITY);
    EXPECT(lw_reciprocal(VECTOR(LW_I64, 4, -2)), "f64[2]", 0.25, -0.5);
    EXPECT(lw_copysign(VECTOR(LW_F64, 1, 0), -0.0), "f64[2]", -1, -0.0);
}

TEST(operands_broadcast_from_their_last_axes) {
    EXPECT(lw_sub(counting(LW_SHAPE(2, 1)), counting(LW_SHAPE(3))), "f64[2,3]", 0, -1, -2, 1, 0, -1);
    EXPECT(lw_sub(counting(LW_SHAPE(2)), counting(LW_SHAPE(2, 1, 1))), "f64[2,1,2]", 0, 1, -1, 0);
    EXPECT_TYPE(lw_add(counting(LW_SHAPE(0, 1)), counting(LW_SHAPE(1, 3))), "f64[0,3]");
    EXPECT_ERROR(lw_add(counting(LW_SHAPE(2)), counting(LW_SHAPE(3))), LW_ERROR_TYPE,
                 "add: the shapes are incompatible for broadcasting: f64[2] and f64[3]");
    EXPECT_ERROR(lw_less(counting(LW_SHAPE(3, 2)), counting(LW_SHAPE(3))), LW_ERROR_VALUE, "less: ");
}

TEST(integer_division_floors_or_truncates) {
    for (int y = -3; y <= 3; y++) {
        if (y == 0) continue;
        double x[15], floored[15], modulus[15], truncated[15], rest[15];
        for (int i = 0; i < 15; i++) {
            x[i] = i - 7;
            floored[i] = floor(x[i] / y), modulus[i] = x[i] - floored[i] * y;
            truncated[i] = trunc(x[i] / y), rest[i] = (i - 7) % y;
        }
        EXPECT_ALL(lw_floor_divide(vector_of(LW_I16, 15, x), y), "i16[15]", 15, floored);
        EXPECT_ALL(lw_mod(vector_of(LW_I16, 15, x), y), "i16[15]", 15, modulus);
        EXPECT_ALL(lw_floor_divide(vector_of(LW_F32, 15, x), y), "f32[15]", 15, floored);
        EXPECT_ALL(lw_mod(vector_of(LW_F32, 15, x), y), "f32[15]", 15, modulus);
        EXPECT_ALL(lw_quotient(vector_of(LW_I16, 15, x), y), "i16[15]", 15, truncated);
        EXPECT_ALL(lw_fmod(vector_of(LW_I16, 15, x), y), "i16[15]", 15, rest);
    }
}

TEST(division_by_zero_and_overflow_give_what_jax_gives) {
    EXPECT(lw_floor_divide(VECTOR(LW_I8, 7, -7, 0), 0), "i8[3]", -2, -2, -1);
    EXPECT(lw_floor_divide(VECTOR(LW_U8, 7), 0), "u8[1]", 255);
    EXPECT(lw_floor_divide(VECTOR(LW_I8, -128), -1), "i8[1]", -128);
    EXPECT(lw_mod(VECTOR(LW_I8, 7, -7), 0), "i8[2]", 0, 0);
    EXPECT(lw_fmod(VECTOR(LW_I8, 7, -7), 0), "i8[2]", 0, 0);
    EXPECT(lw_rem(VECTOR(LW_I8, 7, -7), 0), "i8[2]", 7, -7);
    EXPECT(lw_floor_divide(VECTOR(LW_F64, 7, -7, 0, INFINITY), 0), "f64[4]", INFINITY, -INFINITY, NAN,
           INFINITY);
    EXPECT(lw_floor_divide(VECTOR(LW_F64, 7, -7), INFINITY), "f64[2]", 0, -1);
    EXPECT(lw_mod(VECTOR(LW_F64, 7, -7), INFINITY), "f64[2]", 7, INFINITY);
    EXPECT(lw_floor_divide(1, 0.1), "~f64[]", 9);
}

TEST(powers_of_known_integers_are_products) {
    EXPECT(lw_pow(VECTOR(LW_F32, -2, 0, NAN), 3), "f32[3]", -8, 0, NAN);
    EXPECT(lw_pow(VECTOR(LW_F64, -2, 0, NAN), 0), "f64[3]", 1, 1, 1);
    EXPECT(lw_pow(VECTOR(LW_F64, -2, 0), -2), "f64[2]", 0.25, INFINITY);
    EXPECT(lw_pow(VECTOR(LW_F64, -1, 2), INT64_MIN), "f64[2]", 1, 0);
    EXPECT(lw_pow(VECTOR(LW_I8, 2, 3), SCALAR(LW_I64, 5)), "i8[2]", 32, -13);
    EXPECT_ERROR(lw_pow(VECTOR(LW_I8, 2), -1), LW_ERROR_TYPE,
                 "pow: integers cannot be raised to negative powers");
}

TEST(powers_of_arrays) {
    EXPECT(lw_pow(VECTOR(LW_I64, 0, 0, 0, -1, 2, -3), VECTOR(LW_I8, 0, 1, 64, 63, 40, 5)), "i64[6]", 1, 0, 0,
           -1, 0x1p40, -243);
    EXPECT(lw_pow(VECTOR(LW_F32, -2, 2), VECTOR(LW_I64, 3, -1)), "f32[2]", -8, 0.5);
    EXPECT_NEAR(lw_pow(VECTOR(LW_I32, 2, -2), 0.5), "~f64[2]", sqrt(2), NAN);
}

TEST(comparisons_and_classes_know_nan) {
    lw_scope scope = lw_enter();
    lw_value x = VECTOR(LW_F64, -INFINITY, 0, 1, 2, NAN);
    EXPECT(lw_equal(x, 1), "bool[5]", 0, 0, 1, 0, 0);
    EXPECT(lw_not_equal(x, 1), "bool[5]", 1, 1, 0, 1, 1);
    EXPECT(lw_less(x, 1), "bool[5]", 1, 1, 0, 0, 0);
    EXPECT(lw_less_equal(x, 1), "bool[5]", 1, 1, 1, 0, 0);
    EXPECT(lw_greater(x, 1), "bool[5]", 0, 0, 0, 1, 0);
    EXPECT(lw_greater_equal(x, 1), "bool[5]", 0, 0, 1, 1, 0);
    EXPECT(lw_isnan(x), "bool[5]", 0, 0, 0, 0, 1);
    EXPECT(lw_isinf(x), "bool[5]", 1, 0, 0, 0, 0);
    EXPECT(lw_isfinite(x), "bool[5]", 0, 1, 1, 1, 0);
    EXPECT(lw_logical_not(x), "bool[5]", 0, 1, 0, 0, 0);
    EXPECT(lw_sign(x), "f64[5]", -1, 0, 1, 1, NAN);
    EXPECT(lw_minimum(x, 1), "f64[5]", -INFINITY, 0, 1, 1, NAN);
    EXPECT(lw_clip(x, 0.5, 1.5), "f64[5]", 0.5, 0.5, 1, 1.5, NAN);
    EXPECT(lw_clip(x, lw_none(), 1.5), "f64[5]", -INFINITY, 0, 1, 1.5, NAN);
    EXPECT(lw_clip(x, 0.5, lw_none()), "f64[5]", 0.5, 0.5, 1, 2, NAN);
    EXPECT(lw_where(x, 1, VECTOR(LW_F32, 7)), "f32[5]", 1, 7, 1, 1, 1);
    CHECK(lw_leave(scope));
}

TEST(logic_and_bits) {
    EXPECT(lw_logical_and(VECTOR(LW_I8, 0, 2, 2), VECTOR(LW_F32, 1, 0, 0.5)), "bool[3]", 0, 0, 1);
    EXPECT(lw_logical_or(VECTOR(LW_I8, 0, 0), 256), "bool[2]", 1, 1);
    EXPECT(lw_logical_xor(VECTOR(LW_I8, 0, 2), 1), "bool[2]", 1, 0);
    EXPECT(lw_bitwise_and(12, 10), "~i64[]", 8);
    EXPECT(lw_bitwise_or(12, 10), "~i64[]", 14);
    EXPECT(lw_bitwise_xor(12, 10), "~i64[]", 6);
    EXPECT(lw_bitwise_not(VECTOR(LW_U8, 1)), "u8[1]", 254);
    EXPECT(lw_left_shift(1, VECTOR(LW_I8, 3, 7, 8, -1)), "i8[4]", 8, -128, 0, 0);
    EXPECT(lw_right_shift(-8, VECTOR(LW_I8, 1, 100)), "i8[2]", -4, -1);
}

TEST(round_goes_to_even_and_keeps_the_dtype) {
    EXPECT(lw_round(VECTOR(LW_F32, 0.5, 1.5, -2.5)), "f32[3]", 0, 2, -2);
    EXPECT(lw_round(VECTOR(LW_F64, 0.125, 2.718), .decimals = 2), "f64[2]", 0.12, 2.72);
    EXPECT(lw_round(VECTOR(LW_I8, 3), .decimals = 1), "i8[1]", 3);
    EXPECT_ERROR(lw_round(15, .decimals = -1), LW_ERROR_VALUE, "round: decimals cannot be negative");
}

static lw_value softplus(lw_value x) { return lw_logaddexp(x, 0); }

TEST(logaddexp_is_stable_and_smooth_where_its_operands_are_equal) {
    EXPECT_NEAR(softplus(VECTOR(LW_F64, 0, 1000, -INFINITY, NAN)), "f64[4]", log(2), 1000, 0, NAN);
    EXPECT_NEAR(lw_mul(softplus(lw_float(-700)), exp(700)), "~f64[]", 1);
    EXPECT(lw_logaddexp(VECTOR(LW_F64, INFINITY, -INFINITY), VECTOR(LW_F64, INFINITY, -INFINITY)), "f64[2]",
           INFINITY, -INFINITY);
    EXPECT_NEAR(lw_call(lw_grad(lw_def(softplus)), SCALAR(LW_F64, 0)), "f64[]", 0.5);
    EXPECT_NEAR(lw_call(lw_grad(lw_grad(lw_def(softplus))), SCALAR(LW_F64, 0)), "f64[]", 0.25);
}

static lw_value power(lw_value x, lw_value exponent) { return lw_pow(x, exponent); }

static lw_value at_each(lw_fn function, lw_value points, int exponent) {
    return lw_call(lw_vmap(function, .shared = LW_ARG(1)), points, exponent);
}

TEST(negative_powers_have_their_slopes_where_the_product_leaves_the_range) {
    lw_scope scope = lw_enter();
    lw_value points = VECTOR(LW_F64, 0, -0.0, INFINITY, 0x1p-300, 0x1p600, 2);
    lw_fn f = lw_def(power), slopes[] = {lw_grad(f), lw_jacfwd(f)};
    for (int i = 0; i < COUNT_OF(slopes); i++) {
        EXPECT_NEAR(at_each(slopes[i], points, -2), "f64[6]", -INFINITY, INFINITY, 0, -0x1p901, 0, -0.25);
        EXPECT_NEAR(at_each(slopes[i], points, -3), "f64[6]", -INFINITY, -INFINITY, 0, -INFINITY, 0, -0.1875);
    }
    EXPECT_NEAR(at_each(lw_hessian(f), points, -2), "f64[6]", INFINITY, INFINITY, 0, INFINITY, 0, 0.375);
    EXPECT(lw_pow(10.0, -2), "~f64[]", 0.01);
    CHECK(lw_leave(scope));
}

static lw_value curvature(lw_fn function, double x) { return lw_call(lw_grad(lw_grad(function)), x); }

TEST(second_derivatives_keep_their_digits_near_zero) {
    double tiny = 0x1p-100;
    EXPECT(curvature(lw_def(lw_asin), tiny), "~f64[]", tiny);
    EXPECT(curvature(lw_def(lw_acos), tiny), "~f64[]", -tiny);
    EXPECT(curvature(lw_def(lw_tanh), tiny), "~f64[]", -2 * tiny);
    EXPECT(curvature(lw_def(lw_atanh), tiny), "~f64[]", 2 * tiny);
    EXPECT(curvature(lw_def(lw_cbrt), 0), "~f64[]", -INFINITY);
}

static lw_value times_its_stopped_self(lw_value x) {
    return lw_mul(x, lw_field(lw_stop_gradient(lw_dict("x", x)), "x"));
}

TEST(stop_gradient_reaches_into_trees) {
    EXPECT(lw_call(lw_grad(lw_def(times_its_stopped_self)), SCALAR(LW_F64, 3)), "f64[]", 3);
}

TEST(operands_must_be_arrays) {
    EXPECT_ERROR(lw_add(lw_string("a"), 1), LW_ERROR_TYPE, "add: ");
    EXPECT_ERROR(lw_pow(2, lw_none()), LW_ERROR_TYPE, "pow: ");
    EXPECT_ERROR(lw_sin((lw_value){0}), LW_ERROR_HANDLE, "sin: ");
}
