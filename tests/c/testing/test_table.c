/* The operator table's entries for the operations that only C reaches. The references are plain loops. */
#include "api/values.h"

static void check_entry(lw_value entry) { CHECK_THAT(lw_check_op(entry, LW_CHECK_ALL), "%s", lw_error()); }

static const uint64_t DOUBLES_ONLY = LW_DTYPE(LW_F64);

static lw_value matrix_and_row(lw_value source) {
    return lw_list(
        lw_tuple(lw_draw(source, LW_SHAPE(3, 2)), lw_draw(source, LW_SCALAR, .high = 2, .dtype = LW_I32)));
}

static lw_value second_of_row(lw_value x, lw_value row) {
    const double *elements = lw_data(x);
    return lw_array(LW_F64, LW_SCALAR, &elements[2 * (int)number_in(row) + 1]);
}

static lw_value by_index(lw_value x, lw_value row) { return lw_index(x, LW_AT(row), LW_AT(-1)); }

static lw_value by_at(lw_value x, lw_value row) { return lw_at(x, row, 1); }

static lw_value too_many_positions(lw_value source) {
    lw_value sample = lw_tuple(lw_draw(source, LW_SHAPE(3)), 0);
    return lw_list(lw_failing(LW_ERROR_INDEX, "index", sample));
}

SCOPED_TEST(indexing) {
    lw_fn functions[] = {lw_def(by_index), lw_def(by_at)};
    for (int i = 0; i < COUNT_OF(functions); i++)
        check_entry(lw_op_info("index", functions[i], .reference = lw_def(second_of_row),
                               .samples = lw_def(matrix_and_row), .errors = lw_def(too_many_positions),
                               .dtypes = DOUBLES_ONLY));
}

static lw_value vector(lw_value source) { return lw_list(lw_tuple(lw_draw(source, LW_SHAPE(3)))); }

static lw_value copy_of(lw_value x) { return lw_array(lw_dtype_of(x), lw_shape(x), lw_data(x)); }

static lw_value times_weak_one(lw_value x) { return lw_mul(x, lw_cast_weak(lw_div(x, x), LW_F64)); }

SCOPED_TEST(a_weak_cast) {
    check_entry(lw_op_info("cast_weak", lw_def(times_weak_one), .reference = lw_def(copy_of),
                           .samples = lw_def(vector)));
}

static lw_value in_promoted_dtype(lw_value x) {
    return lw_cast(x, lw_promote_dtypes(lw_result_dtype(x, 1), LW_I8));
}

SCOPED_TEST(promotion) {
    check_entry(lw_op_info("promotion", lw_def(in_promoted_dtype), .reference = lw_def(copy_of),
                           .samples = lw_def(vector), .dtypes = LW_DTYPE(LW_I16) | LW_DTYPE(LW_F32)));
}

static lw_value cube(lw_value x) { return lw_mul(x, lw_square(x)); }

static lw_value checkpointed(lw_value x) { return lw_call(lw_checkpoint(lw_def(cube)), x); }

static lw_value cubes(lw_value x) {
    const double *e = lw_data(x);
    return VECTOR(e[0] * e[0] * e[0], e[1] * e[1] * e[1], e[2] * e[2] * e[2]);
}

SCOPED_TEST(a_checkpoint) {
    check_entry(lw_op_info("checkpoint", lw_def(checkpointed), .reference = lw_def(cubes),
                           .samples = lw_def(vector), .dtypes = DOUBLES_ONLY));
}
