/* The public linear algebra, on examples small enough to check by eye. */
#include "ops/expect.h"

#define SQUARE(order, ...) lw_reshape(VECTOR(LW_F64, __VA_ARGS__), LW_SHAPE(order, order))

TEST(a_solve_pivots) {
    EXPECT_NEAR(lw_solve(SQUARE(2, 0, 2, 4, 1), VECTOR(LW_I32, 6, 7)), "f64[2]", 1, 3);
    EXPECT_NEAR(lw_inv(SQUARE(2, 0, 2, 4, 0)), "f64[2,2]", 0, 0.25, 0.5, 0);
}

TEST(determinants_count_the_swaps) {
    EXPECT(lw_det(SQUARE(3, 0, 2, 0, 3, 0, 0, 0, 0, 5)), "f64[]", -30);
    EXPECT(lw_det(SQUARE(4, 0, 2, 0, 0, 3, 0, 0, 0, 0, 0, 5, 0, 0, 0, 0, 7)), "f64[]", -210);
    EXPECT(lw_item(lw_slogdet(SQUARE(2, 0, 2, 3, 0)), 0), "f64[]", -1);
    EXPECT_NEAR(lw_item(lw_slogdet(SQUARE(2, 0, 2, 3, 0)), 1), "f64[]", log(6));
    EXPECT(lw_item(lw_slogdet(SQUARE(2, 1, 2, 2, 4)), 1), "f64[]", -INFINITY);
}

TEST(the_default_triangle_is_the_lower) {
    EXPECT(lw_cholesky(SQUARE(2, 4, 1, 3, 10)), "f64[2,2]", 2, 0, 1, 3);
    EXPECT(lw_cholesky(SQUARE(2, 4, 2, NAN, 10), .upper = true, .one_triangle = true), "f64[2,2]", 2, 1, 0,
           3);
    EXPECT(lw_cholesky(SQUARE(2, 1, 2, 2, 1)), "f64[2,2]", NAN, 0, NAN, NAN);
    EXPECT_NEAR(lw_cho_solve(SQUARE(2, 2, NAN, 1, 3), VECTOR(LW_F64, 8, 22)), "f64[2]", 1, 2);
    EXPECT_NEAR(lw_solve(SQUARE(2, 4, NAN, 2, 10), VECTOR(LW_F64, 8, 22), .positive_definite = true),
                "f64[2]", 1, 2);
    EXPECT_NEAR(lw_solve_triangular(SQUARE(2, 2, NAN, 1, 3), VECTOR(LW_F64, 2, 7)), "f64[2]", 1, 2);
    EXPECT_NEAR(lw_solve_triangular(SQUARE(2, 2, NAN, 1, 3), VECTOR(LW_F64, 4, 6), .on_right = true),
                "f64[2]", 1, 2);
}

TEST(an_order_alone_chooses_a_norm) {
    EXPECT(lw_norm(VECTOR(LW_I32, 3, 0, -4)), "f32[]", 5);
    EXPECT(lw_norm(VECTOR(LW_F64, 3, 0, -4), .order = 1, .keepdims = true), "f64[1]", 7);
    EXPECT(lw_norm(VECTOR(LW_F64, 3, 0, -4), .kind = LW_NORM_ORDER), "f64[]", 2);
    EXPECT(lw_norm(SQUARE(2, 1, -2, 3, 4), .order = INFINITY, .axes = LW_AXES(0)), "f64[2]", 3, 4);
    EXPECT_NEAR(lw_norm(SQUARE(2, 2, 1, 1, 2), .order = 2), "f64[]", 3);
    EXPECT_NEAR(lw_norm(SQUARE(2, 2, 1, 1, 2), .kind = LW_NORM_NUCLEAR), "f64[]", 4);
}

static lw_value log_det(lw_value a) { return lw_item(lw_slogdet(a), 1); }

/* The matrices are I + c J, where J is all ones, so their inverses are I - c J / (1 + n c). */
TEST(derivatives_run_in_tiles_in_blocks_and_in_calls) {
    static const int orders[] = {3, 10, 20};
    for (int i = 0; i < COUNT_OF(orders); i++) {
        int n = orders[i];
        lw_scope scope = lw_enter();
        lw_value a = lw_add(lw_eye(LW_F64, n), lw_reshape(VECTOR(LW_F64, 1, 2), LW_SHAPE(2, 1, 1)));
        lw_value slopes = lw_call(lw_vmap(lw_grad(lw_def(log_det))), a);
        EXPECT_NEAR(lw_index(slopes, LW_ALL, LW_AT(0), LW_AT(1)), "f64[2]", -1.0 / (1 + n),
                    -2.0 / (1 + 2 * n));
        lw_value cofactors = lw_call(lw_grad(lw_def(lw_det)), lw_at(a, 0));
        EXPECT_NEAR(lw_at(cofactors, 0, 1), "f64[]", -1);
        CHECK_THAT(lw_leave(scope), "%s", lw_error());
    }
}

TEST(bad_operands_are_named) {
    EXPECT_ERROR(lw_inv(counting(LW_SHAPE(2, 3))), LW_ERROR_VALUE, "inv: the matrix must have the shape");
    EXPECT_ERROR(lw_solve(counting(LW_SHAPE(2, 2)), 1.0), LW_ERROR_VALUE, "f64[2,2] and f64[]");
    EXPECT_ERROR(lw_slogdet(lw_none()), LW_ERROR_TYPE, "slogdet: ");
    EXPECT_ERROR(lw_norm(1.0, .kind = (lw_norm_kind)9), LW_ERROR_VALUE, "norm: 9 is no kind of norm");
}
