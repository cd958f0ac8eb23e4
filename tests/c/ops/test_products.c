/* Products, against plain loops. */
#include "ops/expect.h"

TEST(matmul_broadcasts_batch_axes) {
    double expected[2][3][2][2] = {0};
    for (int p = 0; p < 2; p++)
        for (int q = 0; q < 3; q++)
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++)
                    for (int k = 0; k < 4; k++)
                        expected[p][q][i][j] += (p * 8 + i * 4 + k) * (q * 8 + k * 2 + j);
    double flat[24];
    memcpy(flat, expected, sizeof flat);
    EXPECT_ALL(lw_matmul(counting(LW_SHAPE(2, 1, 2, 4)), counting(LW_SHAPE(3, 4, 2))), "f64[2,3,2,2]", 24,
               flat);
    EXPECT(lw_matmul(counting(LW_SHAPE(2, 1, 2)), counting(LW_SHAPE(2, 2, 1))), "f64[2,1,1]", 1, 13);
    EXPECT(lw_matmul(counting(LW_SHAPE(1, 1, 2)), counting(LW_SHAPE(1, 2, 1))), "f64[1,1,1]", 1);
    EXPECT_TYPE(lw_matmul(counting(LW_SHAPE(0, 1, 2)), counting(LW_SHAPE(1, 2, 1))), "f64[0,1,1]");
}

TEST(matmul_takes_vectors_on_either_side) {
    EXPECT(lw_matmul(counting(LW_SHAPE(3)), counting(LW_SHAPE(3))), "f64[]", 5);
    EXPECT(lw_matmul(counting(LW_SHAPE(2, 3)), counting(LW_SHAPE(3))), "f64[2]", 5, 14);
    EXPECT(lw_matmul(counting(LW_SHAPE(2)), counting(LW_SHAPE(2, 2, 3))), "f64[2,3]", 3, 4, 5, 9, 10, 11);
    EXPECT(lw_matmul(counting(LW_SHAPE(2, 0)), counting(LW_SHAPE(0))), "f64[2]", 0, 0);
}

TEST(dot_pairs_every_outer_axis_with_every_other) {
    double expected[2 * 2 * 4] = {0};
    for (int i = 0; i < 2; i++)
        for (int p = 0; p < 2; p++)
            for (int j = 0; j < 4; j++)
                for (int k = 0; k < 3; k++)
                    expected[(i * 2 + p) * 4 + j] += (i * 3 + k) * (p * 12 + k * 4 + j);
    EXPECT_ALL(lw_dot(counting(LW_SHAPE(2, 3)), counting(LW_SHAPE(2, 3, 4))), "f64[2,2,4]", 16, expected);
    EXPECT(lw_dot(2, VECTOR(LW_F32, 1, 2)), "f32[2]", 2, 4);
    EXPECT(lw_dot(VECTOR(LW_I8, 100, 100), VECTOR(LW_I8, 1, 1)), "i8[]", -56);
    EXPECT(lw_dot(lw_ones(LW_BOOL, LW_SHAPE(256)), lw_ones(LW_BOOL, LW_SHAPE(256))), "bool[]", 1);
    EXPECT(lw_outer(counting(LW_SHAPE(2, 1)), VECTOR(LW_I8, 3, 4)), "f64[2,2]", 0, 0, 3, 4);
}

TEST(cross_takes_two_or_three_components_along_any_axis) {
    EXPECT(lw_cross(VECTOR(LW_I32, 1, 2, 3), VECTOR(LW_I32, 4, 5, 7)), "i32[3]", -1, 5, -3);
    EXPECT(lw_cross(VECTOR(LW_I32, 1, 2), VECTOR(LW_I32, 4, 5, 7)), "i32[3]", 14, -7, -3);
    EXPECT(lw_cross(VECTOR(LW_I32, 1, 2), VECTOR(LW_I32, 4, 5)), "i32[]", -3);
    EXPECT(lw_cross(counting(LW_SHAPE(3, 2)), VECTOR(LW_F64, 1, 1, 2), .axes = LW_AXES(0, 0, 0)), "f64[3,2]",
           0, 1, 4, 3, -2, -2);
}

TEST(mismatched_factors_are_errors) {
    EXPECT_ERROR(lw_matmul(counting(LW_SHAPE(3, 4)), counting(LW_SHAPE(5))), LW_ERROR_TYPE,
                 "matmul: the inner sizes differ: f64[3,4] and f64[5]");
    EXPECT_ERROR(lw_dot(counting(LW_SHAPE(1)), counting(LW_SHAPE(2))), LW_ERROR_TYPE,
                 "dot: the inner sizes differ");
    EXPECT_ERROR(lw_matmul(counting(LW_SHAPE(2)), 2), LW_ERROR_VALUE, "scalar");
    EXPECT_ERROR(lw_matmul(counting(LW_SHAPE(2, 1, 1)), counting(LW_SHAPE(3, 1, 1))), LW_ERROR_VALUE,
                 "batch axes");
    EXPECT_ERROR(lw_cross(counting(LW_SHAPE(4)), counting(LW_SHAPE(4))), LW_ERROR_VALUE, "2 or 3 elements");
    EXPECT_ERROR(lw_cross(counting(LW_SHAPE(2, 3)), counting(LW_SHAPE(3, 3))), LW_ERROR_TYPE,
                 "f64[2,3] and f64[3,3]");
}
