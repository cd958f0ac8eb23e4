/* Making arrays, reading them, and printing them. The expected text is NumPy's. */
#include "api/values.h"

SCOPED_TEST(an_array_is_a_copy_and_knows_its_type) {
    int16_t elements[] = {1, -2, 3, 4, 5, 6};
    lw_value a = lw_array(LW_I16, LW_SHAPE(2, 3), elements);
    elements[0] = 9;
    CHECK(lw_dtype_of(a) == LW_I16 && !lw_is_weak(a) && !lw_is_traced(a) && lw_kind_of(a) == LW_ARRAY);
    CHECK(has_shape(a, LW_SHAPE(2, 3)) && lw_rank(a) == 2 && lw_extent(a, -1) == 3);
    CHECK(((const int16_t *)lw_data(a))[1] == -2);
    CHECK_ELEMENTS(a, 1, -2, 3, 4, 5, 6);
    CHECK(lw_read(lw_array(LW_F32, LW_SHAPE(2, 0), NULL), LW_F64, NULL, 0));
}

SCOPED_TEST(numbers_are_weak_scalars) {
    CHECK(lw_dtype_of(lw_int(1)) == LW_I64 && lw_is_weak(lw_int(1)) && lw_rank(lw_float(1)) == 0);
    CHECK(!lw_is_weak(lw_bool(true)) && *(const double *)lw_data(lw_float(2.5)) == 2.5);
    CHECK(lw_dtype_of(lw_mul(lw_array(LW_F32, LW_SCALAR, &(float){1}), 2.0)) == LW_F32);
}

static lw_value identity(lw_value x) { return x; }

SCOPED_TEST(whatever_outlives_a_borrow_has_a_copy) {
    double elements[] = {1, 2, 3};
    lw_scope inner = lw_enter();
    lw_value borrowed = lw_borrow(LW_F64, LW_SHAPE(3), NULL, elements);
    CHECK(lw_data(borrowed) == elements);
    lw_value kept = lw_keep(lw_list(lw_dict("x", borrowed), lw_call(lw_jit(lw_def(identity)), borrowed),
                                    lw_borrow(LW_F64, LW_SHAPE(3), (const int64_t[]){-8}, elements + 2)));
    CHECK(lw_leave(inner));
    elements[0] = 9;
    CHECK_PRINTS(kept, "[{'x': [1. 2. 3.]}, [1. 2. 3.], [3. 2. 1.]]");
    lw_drop(kept);
}

SCOPED_TEST(an_unsigned_number_never_turns_negative) {
    CHECK(number_in(lw_add(VECTOR(0), UINT64_MAX)) == 0x1p64);
    CHECK(is_true(lw_less(VECTOR(0), 1ULL << 63)));
    CHECK(lw_dtype_of(lw_mul(lw_cast(lw_int(1), LW_I8), sizeof(double))) == LW_I8);
    uint64_t product = 0;
    lw_read(lw_mul(lw_cast(lw_int(3), LW_U64), 0x9E3779B97F4A7C15), LW_U64, &product, 1);
    CHECK(product == 3 * 0x9E3779B97F4A7C15);
    lw_set_x64(false);
    CHECK_ERROR(LW_ERROR_VALUE, "x64 is off", lw_uint(UINT64_MAX));
    lw_set_x64(true);
}

SCOPED_TEST(with_x64_off_arrays_and_numbers_narrow) {
    lw_set_x64(false);
    CHECK(lw_dtype_of(VECTOR(0.1)) == LW_F32 && number_in(VECTOR(0.1)) == (double)0.1f);
    CHECK(lw_dtype_of(lw_add(1, 2)) == LW_I32 && number_in(lw_float(0.1)) == 0.1);
    CHECK_ERROR(LW_ERROR_VALUE, "does not fit in int32", lw_add(1, (int64_t)1 << 40));
    lw_set_x64(true);
}

SCOPED_TEST(bad_arrays_and_reads_are_errors) {
    double out[3] = {0};
    CHECK_ERROR(LW_ERROR_TYPE, "not a dtype", lw_array(LW_DEFAULT, LW_SCALAR, out));
    CHECK_ERROR(LW_ERROR_VALUE, "negative", lw_array(LW_F64, LW_SHAPE(2, -1), out));
    CHECK_ERROR(LW_ERROR_VALUE, "NULL", lw_array(LW_F64, LW_SHAPE(2), NULL));
    CHECK_ERROR(LW_ERROR_VALUE, "not 33", lw_array(LW_F64, (lw_ints){33, (const int64_t[33]){0}}, out));
    CHECK_ERROR(LW_ERROR_MEMORY, "", lw_array(LW_F64, LW_SHAPE(INT64_MAX / 2, 8), out));
    CHECK_ERROR(LW_ERROR_VALUE, "f64[2] has 2 elements, but the count is 3",
                lw_read(VECTOR(1, 2), LW_F64, out, 3));
    CHECK_ERROR(LW_ERROR_VALUE, "axis 1 is out of range for f64[2]", CHECK(lw_extent(VECTOR(1, 2), 1) == -1));
    CHECK_ERROR(LW_ERROR_TYPE, "a tuple of 1", CHECK(lw_shape(lw_tuple(1)).count == -1));
    CHECK(out[0] == 0);
}

SCOPED_TEST(floats_line_up_with_the_digits_that_they_need) {
    CHECK_PRINTS(VECTOR(1, -2.5, 100), "[  1.   -2.5 100. ]");
    CHECK_PRINTS(VECTOR(1 / 3.0, 0.5, -0.0), "[ 0.33333333  0.5        -0.        ]");
    CHECK_PRINTS(VECTOR(1e-5, 1.25, -1e100), "[ 1.00e-005  1.25e+000 -1.00e+100]");
    CHECK_PRINTS(VECTOR(1, NAN, -INFINITY), "[  1.  nan -inf]");
    CHECK_PRINTS(lw_array(LW_F32, LW_SHAPE(2), (const float[]){0.1f, 1 / 3.0f}), "[0.1        0.33333334]");
    CHECK_PRINTS(lw_tuple(1.0, 0.1, 1e-5, 1e16, 3, (bool)true), "(1.0, 0.1, 1e-05, 1e+16, 3, True)");
}

SCOPED_TEST(arrays_nest_wrap_and_are_summarised) {
    CHECK_PRINTS(lw_array(LW_BOOL, LW_SHAPE(2), (const bool[]){true, false}), "[ True False]");
    CHECK_PRINTS(lw_cast(ramp(LW_SHAPE(2, 2, 2), -1, 2), LW_I32),
                 "[[[-1  1]\n  [ 3  5]]\n\n [[ 7  9]\n  [11 13]]]");
    CHECK_PRINTS(ramp(LW_SHAPE(20), 0, 1),
                 "[ 0.  1.  2.  3.  4.  5.  6.  7.  8.  9. 10. 11. 12. 13. 14. 15. 16. 17.\n 18. 19.]");
    CHECK_PRINTS(lw_cast(ramp(LW_SHAPE(2, 1000), 0, 1), LW_I64),
                 "[[   0    1    2 ...  997  998  999]\n [1000 1001 1002 ... 1997 1998 1999]]");
    CHECK_PRINTS(lw_cast(ramp(LW_SHAPE(1001, 1), 0, 1), LW_I64),
                 "[[   0]\n [   1]\n [   2]\n ...\n [ 998]\n [ 999]\n [1000]]");
    CHECK_PRINTS(lw_dict("w", ramp(LW_SHAPE(2, 1), 1, 1)), "{'w': [[1.]\n       [2.]]}");
    CHECK_PRINTS(ramp(LW_SHAPE(0, 3), 0, 1), "[]");
}
