/* The checks of an operator table: they pass a right operator, and say how a wrong one fails. */
#include "api/values.h"
#include "base/settings.h"

static lw_value product(lw_value x, lw_value y) { return lw_mul(x, y); }

static lw_value sum(lw_value x, lw_value y) { return lw_add(x, y); }

static lw_value pairs(lw_value source) {
    return lw_list(lw_tuple(lw_draw(source, LW_SHAPE(2, 3)), lw_draw(source, LW_SHAPE(3))));
}

static lw_value mismatched(lw_value source) {
    lw_value sample = lw_tuple(lw_draw(source, LW_SHAPE(2)), lw_draw(source, LW_SHAPE(3)));
    return lw_list(lw_failing(LW_ERROR_TYPE, "broadcasting", sample));
}

SCOPED_TEST(a_right_operator_passes_and_the_back_end_is_restored) {
    lw_backend before = chosen_backend();
    lw_value entry = lw_op_info("product", lw_def(product), .samples = lw_def(pairs),
                                .errors = lw_def(mismatched), .dtypes = LW_DTYPE(LW_U8) | LW_DTYPE(LW_F32));
    CHECK(lw_check_op(lw_list(entry, entry), LW_CHECK_ALL));
    CHECK(lw_check_op(lw_list_of(0, NULL), LW_CHECK_ALL));
    CHECK(chosen_backend() == before);
}

static lw_value scaled(lw_value parts, lw_value keywords) {
    lw_value scale = lw_field(keywords, "scale");
    if (lw_kind_of(scale) != LW_NUMBER) return lw_fail(LW_ERROR_TYPE, "the scale is not static");
    return lw_dict("sum", lw_mul(lw_add(lw_item(parts, 0), lw_item(parts, 1)), scale), "first",
                   lw_item(parts, 0));
}

static lw_value trees(lw_value source) {
    lw_value parts = lw_list(lw_draw(source, LW_SHAPE(2)), lw_draw(source, LW_SCALAR));
    return lw_list(lw_tuple(parts, lw_keywords("scale", 2)));
}

SCOPED_TEST(samples_and_results_may_be_trees_with_static_leaves) {
    CHECK(lw_check_op(lw_op_info("scaled", lw_def(scaled), .samples = lw_def(trees)), LW_CHECK_ALL));
}

SCOPED_TEST(a_wrong_value_is_shown_with_its_case) {
    lw_value entry =
        lw_op_info("product", lw_def(product), .reference = lw_def(sum), .samples = lw_def(pairs));
    CHECK_ERROR(
        LW_ERROR_VALUE,
        "product: the check reference failed\n  sample 0 in float64: (f64[2,3], f64[3])\n  on draw 0\n"
        "  result[0, 0]: the function gives",
        CHECK(!lw_check_op(entry, LW_CHECK_ALL)));
}

static lw_value first(lw_value x, UNUSED lw_value y) { return x; }

SCOPED_TEST(an_input_that_should_fail_must) {
    lw_value entry =
        lw_op_info("first", lw_def(first), .samples = lw_def(pairs), .errors = lw_def(mismatched));
    CHECK_ERROR(LW_ERROR_VALUE, "it does not fail", lw_check_op(entry, LW_CHECK_ERRORS));
}

static lw_value share_of_x(lw_value tangent, UNUSED lw_value ans, UNUSED lw_value x, lw_value y) {
    return lw_mul(tangent, y);
}

SCOPED_TEST(a_missing_share_of_a_derivative_is_found_unless_it_is_declared) {
    lw_fn f = lw_custom(lw_def(product));
    lw_defjvp(f, lw_def(share_of_x), lw_none());
    CHECK_ERROR(LW_ERROR_VALUE, "jvp by args[1]",
                lw_check_op(lw_op_info("f", f, .samples = lw_def(pairs)), LW_CHECK_DERIVATIVES));
    CHECK(lw_check_op(lw_op_info("f", f, .samples = lw_def(pairs), .nondiff = LW_ARG(1)),
                      LW_CHECK_DERIVATIVES));
    CHECK(lw_check_op(lw_op_info("f", f, .samples = lw_def(pairs), .derivatives = LW_NO_DERIVATIVES),
                      LW_CHECK_DERIVATIVES));
}

/* A batching rule that is wrong in one case alone. */
static struct {
    int x_axis, y_axis;
    int64_t size;
} flaw;

static lw_value flawed_rule(const lw_batch *batch) {
    lw_batched x = batch->arguments[0], y = batch->arguments[1];
    int64_t size = x.axis == LW_NOT_BATCHED ? lw_extent(y.value, y.axis) : lw_extent(x.value, x.axis);
    if (x.axis == flaw.x_axis && y.axis == flaw.y_axis && size == flaw.size)
        return lw_fail(LW_ERROR_VALUE, "the flaw was reached");
    return lw_pointwise_rule(batch);
}

SCOPED_TEST(each_subset_position_and_size_is_tried) {
    const int axes[] = {LW_NOT_BATCHED, 0, 1, 2}, sizes[] = {0, 1, 5};
    lw_fn op = lw_operator("product", .body = lw_def(product), .batch_rule = flawed_rule);
    lw_value entry = lw_op_info("product", op, .samples = lw_def(pairs), .dtypes = LW_DTYPE(LW_F32));
    flaw.size = -1;
    CHECK(lw_check_op(entry, LW_CHECK_VMAP_EXHAUSTIVE));
    for (int i = 1; i < 4 * 3; i++)
        for (int k = 0; k < 3; k++) {
            flaw.x_axis = axes[i % 4], flaw.y_axis = axes[i / 4], flaw.size = sizes[k];
            CHECK_ERROR(LW_ERROR_VALUE, "the flaw was reached", lw_check_op(entry, LW_CHECK_VMAP_EXHAUSTIVE));
        }
    flaw.x_axis = LW_NOT_BATCHED, flaw.y_axis = 1, flaw.size = 3; /* only an inner level has this size */
    CHECK_ERROR(LW_ERROR_VALUE, "of vmap with in_axes", lw_check_op(entry, LW_CHECK_VMAP_EXHAUSTIVE));
    CHECK(lw_vmap_fallback() == LW_FALLBACK_WARN);
}

static lw_value no_tuples(lw_value source) { return lw_list(lw_draw(source, LW_SCALAR)); }

static lw_value no_range(lw_value source) {
    return lw_list(lw_tuple(lw_draw(source, LW_SCALAR, .low = 2, .high = 1)));
}

SCOPED_TEST(bad_entries_are_refused) {
    lw_fn f = lw_def(product), samples = lw_def(pairs);
    CHECK_ERROR(LW_ERROR_VALUE, "op_info: f has no samples", lw_op_info("f", f));
    CHECK_ERROR(LW_ERROR_VALUE, "the name is empty", lw_op_info(NULL, f, .samples = samples));
    CHECK_ERROR(LW_ERROR_VALUE, "LW_DTYPE", lw_op_info("f", f, .samples = samples, .dtypes = LW_F64));
    CHECK_ERROR(LW_ERROR_VALUE, "tolerance", lw_op_info("f", f, .samples = samples, .tolerance = NAN));
    CHECK_ERROR(LW_ERROR_TYPE, "op_info", lw_op_info("f", lw_int(1), .samples = samples));
    CHECK_ERROR(LW_ERROR_TYPE, "expected an entry", lw_check_op(f, LW_CHECK_ALL));
    CHECK_ERROR(LW_ERROR_VALUE, "not a check", lw_check_op(lw_op_info("f", f, .samples = samples), 99));
    CHECK_ERROR(LW_ERROR_TYPE, "draw: expected the source", lw_draw(f, LW_SCALAR));
    CHECK_ERROR(LW_ERROR_VALUE, "not a tuple of arguments",
                lw_check_op(lw_op_info("f", f, .samples = lw_def(no_tuples)), LW_CHECK_ALL));
    CHECK_ERROR(LW_ERROR_VALUE, "no finite range from 2 to 1",
                lw_check_op(lw_op_info("f", f, .samples = lw_def(no_range)), LW_CHECK_ALL));
}
