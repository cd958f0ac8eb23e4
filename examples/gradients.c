/* The gradient of a loss for each of three samples, with the weights shared. */
#include <lanewise.h>
#include <stdio.h>

static lw_value loss(lw_value w, lw_value x, lw_value y) {
    return lw_square(lw_sub(lw_tanh(lw_dot(w, x)), y));
}

int main(void) {
    const double w[] = {0.5, -1}, xs[] = {1, 2, 3, 4, 5, 6}, ys[] = {0, 1, 0};
    lw_scope scope = lw_enter();
    lw_fn each = lw_jit(lw_vmap(lw_grad(lw_def(loss)), .shared = LW_ARG(0)));
    lw_print(lw_call(each, lw_array(LW_F64, LW_SHAPE(2), w), lw_array(LW_F64, LW_SHAPE(3, 2), xs),
                     lw_array(LW_F64, LW_SHAPE(3), ys)));
    if (lw_leave(scope)) return 0;
    fprintf(stderr, "%s\n", lw_error());
    return 1;
}
