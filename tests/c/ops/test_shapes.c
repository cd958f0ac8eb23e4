/* Rearranging, joining and making arrays. */
#include "ops/expect.h"

static lw_value matrix(void) { return counting(LW_SHAPE(2, 3)); }

TEST(reshape_infers_one_extent) {
    EXPECT(lw_reshape(matrix(), LW_SHAPE(-1, 2)), "f64[3,2]", 0, 1, 2, 3, 4, 5);
    EXPECT(lw_ravel(2.5), "~f64[1]", 2.5);
    EXPECT_TYPE(lw_reshape(counting(LW_SHAPE(0)), LW_SHAPE(3, -1)), "f64[3,0]");
    EXPECT_ERROR(lw_reshape(matrix(), LW_SHAPE(4, -1)), LW_ERROR_TYPE, "cannot reshape f64[2,3] to (4, -1)");
    EXPECT_ERROR(lw_reshape(matrix(), LW_SHAPE(-1, -1)), LW_ERROR_TYPE, "only one extent may be -1");
    EXPECT_ERROR(lw_reshape(matrix(), LW_SHAPE(-2, -3)), LW_ERROR_TYPE, "negative");
    EXPECT_ERROR(lw_reshape(counting(LW_SHAPE(0)), LW_SHAPE(0, -1)), LW_ERROR_TYPE, "could be anything");
}

TEST(axes_of_extent_one_come_and_go) {
    EXPECT_TYPE(lw_expand_dims(matrix(), LW_AXES(-1, 0)), "f64[1,2,3,1]");
    EXPECT_TYPE(lw_squeeze(counting(LW_SHAPE(1, 2, 1))), "f64[2]");
    EXPECT_TYPE(lw_squeeze(counting(LW_SHAPE(1, 2, 1)), .axes = LW_AXES(-1)), "f64[1,2]");
    EXPECT_ERROR(lw_squeeze(matrix(), .axes = LW_AXES(0)), LW_ERROR_VALUE, "squeeze: axis 0 of f64[2,3]");
    EXPECT_ERROR(lw_expand_dims(matrix(), LW_AXES(3)), LW_ERROR_VALUE, "axis 3 is out of bounds");
    EXPECT(lw_broadcast_to(counting(LW_SHAPE(2, 1)), LW_SHAPE(1, 2, 2)), "f64[1,2,2]", 0, 0, 1, 1);
    EXPECT_ERROR(lw_broadcast_to(matrix(), LW_SHAPE(3)), LW_ERROR_VALUE, "does not broadcast");
    EXPECT_ERROR(lw_broadcast_to(matrix(), LW_SHAPE(1, 3)), LW_ERROR_VALUE, "does not broadcast");
}

TEST(axes_permute) {
    EXPECT(lw_transpose(matrix()), "f64[3,2]", 0, 3, 1, 4, 2, 5);
    EXPECT(lw_transpose(counting(LW_SHAPE(2, 1, 3)), .axes = LW_AXES(-1, 0, 1)), "f64[3,2,1]", 0, 3, 1, 4, 2,
           5);
    EXPECT_TYPE(lw_swapaxes(counting(LW_SHAPE(2, 3, 4)), 0, -1), "f64[4,3,2]");
    EXPECT_TYPE(lw_moveaxis(counting(LW_SHAPE(2, 3, 4, 5)), LW_AXES(0, 3), LW_AXES(2, 0)), "f64[5,3,2,4]");
    EXPECT_ERROR(lw_transpose(matrix(), .axes = LW_AXES(0, 0)), LW_ERROR_TYPE, "not a permutation");
    EXPECT_ERROR(lw_transpose(matrix(), .axes = LW_AXES(0, 1, 1)), LW_ERROR_TYPE, "not a permutation");
    EXPECT_ERROR(lw_moveaxis(matrix(), LW_AXES(0, 1), LW_AXES(0)), LW_ERROR_VALUE, "differ in number");
}

TEST(joined_arrays_promote) {
    EXPECT(lw_stack(1, SCALAR(LW_F32, 2), 3.5), "f32[3]", 1, 2, 3.5);
    EXPECT(lw_stack_along(-1, VECTOR(LW_I8, 1, 2), VECTOR(LW_U8, 3, 4)), "i16[2,2]", 1, 3, 2, 4);
    EXPECT(lw_concatenate(counting(LW_SHAPE(0)), VECTOR(LW_I8, 7), counting(LW_SHAPE(2))), "f64[3]", 7, 0, 1);
    EXPECT(lw_concatenate_along(1, matrix(), counting(LW_SHAPE(2, 1))), "f64[2,4]", 0, 1, 2, 0, 3, 4, 5, 1);
    EXPECT_ERROR(lw_stack(matrix(), 1), LW_ERROR_VALUE, "array 0 is f64[2,3] and array 1 is i64[]");
    EXPECT_ERROR(lw_concatenate(matrix(), counting(LW_SHAPE(2, 1))), LW_ERROR_TYPE, "off the joined axis");
    EXPECT_ERROR(lw_concatenate(1, 2), LW_ERROR_VALUE, "axis 0 is out of bounds");
    EXPECT_ERROR(lw_stack_of(0, NULL, 0), LW_ERROR_VALUE, "stack: ");
    EXPECT_ERROR(lw_concatenate_of(2, NULL, 0), LW_ERROR_VALUE, "concatenate: ");
}

TEST(filled_arrays_take_their_type_from_what_is_given) {
    EXPECT(lw_zeros(LW_DEFAULT, LW_SHAPE(2)), "f64[2]", 0, 0);
    EXPECT(lw_ones(LW_BOOL, LW_SCALAR), "bool[]", 1);
    EXPECT(lw_full(LW_DEFAULT, LW_SHAPE(2), 7), "~i64[2]", 7, 7);
    EXPECT(lw_full(LW_I8, LW_SHAPE(2, 2), VECTOR(LW_F64, 1.5, 2.5)), "i8[2,2]", 1, 2, 1, 2);
    EXPECT(lw_zeros_like(2.5), "~f64[]", 0);
    EXPECT(lw_ones_like(VECTOR(LW_I8, 5, 6), .dtype = LW_F32), "f32[2]", 1, 1);
    EXPECT(lw_full_like(VECTOR(LW_I8, 5, 6), 2.5), "i8[2]", 2, 2);
    EXPECT(lw_eye(LW_DEFAULT, 2), "f64[2,2]", 1, 0, 0, 1);
    EXPECT(lw_eye(LW_I8, 2, .columns = lw_int(3), .offset = 1), "i8[2,3]", 0, 1, 0, 0, 0, 1);
    EXPECT(lw_eye(LW_I8, 1, .offset = INT64_MIN), "i8[1,1]", 0);
}

static lw_value times_constants(lw_value x) {
    return lw_stack(lw_mul(x, lw_zeros(LW_F64, LW_SCALAR)), lw_mul(x, lw_at(lw_eye(LW_F64, 2), 0, 1)));
}

TEST(the_zeros_of_zeros_and_eye_absorb_no_infinity) {
    EXPECT(lw_call(lw_jit(lw_def(times_constants)), SCALAR(LW_F64, INFINITY)), "f64[2]", NAN, NAN);
}

TEST(ranges_count_their_elements_exactly) {
    EXPECT(lw_arange(LW_DEFAULT, 1, 8, 3), "i64[3]", 1, 4, 7);
    EXPECT(lw_arange(LW_F32, 3, 0, -2), "f32[2]", 3, 1);
    EXPECT(lw_arange(LW_DEFAULT, 0, 1, 0.375), "f64[3]", 0, 0.375, 0.75);
    EXPECT(lw_sub(lw_arange(LW_DEFAULT, INT64_MAX - 2, INT64_MAX, 1), INT64_MAX), "i64[2]", -2, -1);
    EXPECT_TYPE(lw_arange(LW_DEFAULT, INT64_MIN, INT64_MAX, INT64_MAX), "i64[3]");
    EXPECT_TYPE(lw_arange(LW_DEFAULT, 3, 0, 1), "i64[0]");
    EXPECT_ERROR(lw_arange(LW_DEFAULT, 0, 3, 0), LW_ERROR_VALUE, "arange: the step cannot be zero");
    EXPECT_ERROR(lw_arange(LW_DEFAULT, 0, NAN, 1), LW_ERROR_VALUE, "arange: ");
    EXPECT_ERROR(lw_arange(LW_DEFAULT, 0, matrix(), 1), LW_ERROR_TYPE, "arange: ");
    EXPECT(lw_linspace(LW_DEFAULT, 0, 1, 5), "f64[5]", 0, 0.25, 0.5, 0.75, 1);
    EXPECT(lw_linspace(LW_DEFAULT, 2, 3, 1), "f64[1]", 2);
    EXPECT(lw_linspace(LW_DEFAULT, 0, VECTOR(LW_F32, 1, 2), 2, .exclude_stop = true), "f32[2,2]", 0, 0, 0.5,
           1);
    EXPECT(lw_linspace(LW_I64, -3, 3, 5), "i64[5]", -3, -2, 0, 1, 3);
}

TEST(impossible_shapes_are_errors) {
    int64_t ones[LW_MAX_RANK + 1];
    for (int i = 0; i < COUNT_OF(ones); i++) ones[i] = 1;
    lw_ints fullest = {LW_MAX_RANK, ones}, too_full = {LW_MAX_RANK + 1, ones};
    EXPECT(lw_sum(lw_transpose(lw_ones(LW_F64, fullest))), "f64[]", 1);
    EXPECT_ERROR(lw_zeros(LW_F64, too_full), LW_ERROR_VALUE, "zeros: the shape must have from 0 to 32 items");
    EXPECT_ERROR(lw_stack(lw_zeros(LW_F64, fullest)), LW_ERROR_VALUE, "more than 32 axes");
    EXPECT_ERROR(lw_index(lw_zeros(LW_F64, fullest), LW_NEW_AXIS), LW_ERROR_VALUE, "more than 32 axes");
    EXPECT_ERROR(lw_dot(lw_zeros(LW_F64, fullest), lw_zeros(LW_F64, fullest)), LW_ERROR_VALUE,
                 "more than 32 axes");
    EXPECT_ERROR(lw_zeros(LW_F64, LW_SHAPE(2, -1)), LW_ERROR_TYPE, "(2, -1) has a negative extent");
    EXPECT_ERROR(lw_ones(LW_F64, LW_SHAPE(INT64_MAX, 4)), LW_ERROR_MEMORY, "too large");
    EXPECT_ERROR(lw_eye(LW_F64, (int64_t)1 << 40), LW_ERROR_MEMORY, "too large");
    EXPECT_ERROR(lw_eye(LW_F64, -1), LW_ERROR_VALUE, "negative");
    EXPECT_ERROR(lw_arange(LW_DEFAULT, INT64_MIN, INT64_MAX, 1), LW_ERROR_MEMORY, "too large");
    EXPECT_ERROR(lw_arange(LW_DEFAULT, 0, 1e300, 1), LW_ERROR_MEMORY, "too large");
}
