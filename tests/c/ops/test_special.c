/* How C calls the special functions. Their values and derivatives are tested from Python. */
#include "ops/expect.h"

TEST(elementwise_functions_are_found_by_name) {
    EXPECT(lw_special("relu", VECTOR(LW_I32, -2, 3)), "i32[2]", 0, 3);
    EXPECT(lw_special("leaky_relu", VECTOR(LW_F32, -2, 3), 0.25), "f32[2]", -0.5, 3);
    EXPECT_ERROR(lw_special("rule", 1.0), LW_ERROR_VALUE, "special: there is no function named 'rule'");
    EXPECT_ERROR(lw_special(NULL, 1.0), LW_ERROR_VALUE, "special: the name is NULL");
    EXPECT_ERROR(lw_special("elu", 1.0), LW_ERROR_TYPE, "elu: it takes 2 operands, but was given 1");
    EXPECT_ERROR(lw_special_of("relu", 0, NULL), LW_ERROR_TYPE, "relu: it takes 1 operand, but was given 0");
}

TEST(arrays_among_the_options_may_be_left_out) {
    lw_scope scope = lw_enter();
    lw_value x = VECTOR(LW_F64, 1, 3);
    EXPECT_NEAR(lw_logsumexp(x), "f64[]", log(exp(1) + exp(3)));
    EXPECT(lw_logsumexp(x, .weights = VECTOR(LW_F64, 1, 0), .where = lw_none()), "f64[]", 1);
    EXPECT(lw_softmax(x, .where = VECTOR(LW_BOOL, 0, 1)), "f64[2]", 0, 1);
    EXPECT_NEAR(lw_standardize(x), "f64[2]", -1 / sqrt(1 + 1e-5), 1 / sqrt(1 + 1e-5));
    EXPECT_ERROR(lw_softmax(x, .where = lw_string("all")), LW_ERROR_TYPE, "softmax: where");
    lw_leave(scope);
}
