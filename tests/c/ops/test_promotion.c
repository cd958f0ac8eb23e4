/* Result dtypes and weakness. The expected types are what JAX gives. */
#include "ops/expect.h"

static lw_value one(lw_dtype dtype) { return lw_ones(dtype, LW_SCALAR); }

TEST(strong_dtypes_follow_the_lattice) {
    /* clang-format off */
    static const char *const table[11][11] = {
        {"bool", "i8",   "i16",  "i32",  "i64",  "u8",  "u16", "u32", "u64",  "f32", "f64"},
        {"i8",   "i8",   "i16",  "i32",  "i64",  "i16", "i32", "i64", "~f64", "f32", "f64"},
        {"i16",  "i16",  "i16",  "i32",  "i64",  "i16", "i32", "i64", "~f64", "f32", "f64"},
        {"i32",  "i32",  "i32",  "i32",  "i64",  "i32", "i32", "i64", "~f64", "f32", "f64"},
        {"i64",  "i64",  "i64",  "i64",  "i64",  "i64", "i64", "i64", "~f64", "f32", "f64"},
        {"u8",   "i16",  "i16",  "i32",  "i64",  "u8",  "u16", "u32", "u64",  "f32", "f64"},
        {"u16",  "i32",  "i32",  "i32",  "i64",  "u16", "u16", "u32", "u64",  "f32", "f64"},
        {"u32",  "i64",  "i64",  "i64",  "i64",  "u32", "u32", "u32", "u64",  "f32", "f64"},
        {"u64",  "~f64", "~f64", "~f64", "~f64", "u64", "u64", "u64", "u64",  "f32", "f64"},
        {"f32",  "f32",  "f32",  "f32",  "f32",  "f32", "f32", "f32", "f32",  "f32", "f64"},
        {"f64",  "f64",  "f64",  "f64",  "f64",  "f64", "f64", "f64", "f64",  "f64", "f64"},
    };
    /* clang-format on */
    for (lw_dtype x = LW_BOOL; x <= LW_F64; x++)
        for (lw_dtype y = LW_BOOL; y <= LW_F64; y++) {
            EXPECT(lw_mul(one(x), one(y)), format("%s[]", table[x - LW_BOOL][y - LW_BOOL]), 1);
            SCOPED(CHECK(lw_promote_dtypes(x, y) == lw_dtype_of(lw_mul(one(x), one(y)))));
        }
}

TEST(numbers_yield_to_arrays_of_their_kind_or_above) {
    EXPECT(lw_add(one(LW_I8), 300), "i8[]", 45);
    EXPECT(lw_add(one(LW_F32), 0.5), "f32[]", 1.5);
    EXPECT(lw_add(one(LW_F32), 2), "f32[]", 3);
    EXPECT(lw_add(one(LW_I8), 0.5), "~f64[]", 1.5);
    EXPECT(lw_add(one(LW_BOOL), 2), "~i64[]", 3);
    EXPECT(lw_add(1, 2.5), "~f64[]", 3.5);
    EXPECT(lw_mul(lw_sin(0.0), one(LW_F32)), "f32[]", 0);
    EXPECT(lw_add(lw_cast_weak(1, LW_F32), 2), "~f32[]", 3);
    SCOPED(CHECK(lw_result_dtype(one(LW_U64), one(LW_I8), one(LW_F32)) == LW_F32));
    SCOPED(CHECK(lw_result_dtype(one(LW_U8), 1) == LW_U8));
}

TEST(real_functions_of_integers_give_floats_of_their_width) {
    EXPECT(lw_sqrt(SCALAR(LW_I32, 9)), "f32[]", 3);
    EXPECT(lw_sqrt(SCALAR(LW_U64, 9)), "f64[]", 3);
    EXPECT(lw_sqrt(9), "~f64[]", 3);
    EXPECT(lw_div(SCALAR(LW_I8, 75), 300), "f32[]", 0.25);
    EXPECT(lw_rint(SCALAR(LW_I8, 3)), "f64[]", 3);
    EXPECT(lw_floor(SCALAR(LW_I8, 3)), "i8[]", 3);
}

TEST(bools_are_logical_or_int32_or_refused) {
    EXPECT(lw_add(VECTOR(LW_BOOL, 0, 1, 1), VECTOR(LW_BOOL, 0, 0, 1)), "bool[3]", 0, 1, 1);
    EXPECT(lw_mul(VECTOR(LW_BOOL, 0, 1, 1), VECTOR(LW_BOOL, 0, 0, 1)), "bool[3]", 0, 0, 1);
    EXPECT(lw_square(one(LW_BOOL)), "i32[]", 1);
    EXPECT(lw_left_shift(one(LW_BOOL), one(LW_BOOL)), "i32[]", 2);
    EXPECT_ERROR(lw_neg(one(LW_BOOL)), LW_ERROR_TYPE, "neg: it does not accept dtype bool");
    EXPECT_ERROR(lw_bitwise_and(one(LW_U64), one(LW_I8)), LW_ERROR_TYPE, "u64[] and i8[]");
}

TEST(casts_wrap_truncate_and_set_weakness) {
    EXPECT(lw_cast(VECTOR(LW_F64, -1.9, 1e9, NAN), LW_I8), "i8[3]", -1, 127, 0);
    EXPECT(lw_cast(257, LW_U8), "u8[]", 1);
    EXPECT(lw_cast(2.5, LW_DEFAULT), "f64[]", 2.5);
    EXPECT(lw_cast_weak(one(LW_F32), LW_DEFAULT), "~f32[]", 1);
    EXPECT(lw_cast_weak(2, LW_BOOL), "bool[]", 1);
    EXPECT_ERROR(lw_cast(1, (lw_dtype)99), LW_ERROR_TYPE, "cast: 99 is not a dtype");
    SCOPED(CHECK(lw_promote_dtypes(LW_DEFAULT, LW_F32) == LW_DEFAULT && lw_error_status() == LW_ERROR_TYPE));
    SCOPED(CHECK(lw_result_dtype_of(0, NULL) == LW_DEFAULT && lw_error_status() == LW_ERROR_VALUE));
    SCOPED(CHECK(lw_result_dtype(lw_none()) == LW_DEFAULT && lw_error_status() == LW_ERROR_TYPE));
}

TEST(without_x64_no_result_has_64_bits) {
    lw_set_x64(false);
    EXPECT(lw_add(one(LW_U32), one(LW_I8)), "i32[]", 2);
    EXPECT(lw_add(one(LW_I8), 0.5), "~f32[]", 1.5);
    EXPECT(lw_sum(one(LW_U8)), "u32[]", 1);
    EXPECT(lw_zeros(LW_DEFAULT, LW_SCALAR), "f32[]", 0);
    EXPECT(lw_arange(LW_DEFAULT, 0, 2, 1), "i32[2]", 0, 1);
    EXPECT(lw_cast(1, LW_F64), "f32[]", 1);
    lw_set_x64(true);
}
