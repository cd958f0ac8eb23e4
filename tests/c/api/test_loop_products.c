/* A loop over a large matrix, run as products in chunks on several threads. */
#include "api/values.h"

enum { BATCH = 35, WIDTH = 64, STEPS = 4 };

static lw_value advance(lw_value carry, lw_value x) {
    lw_value w = lw_item(carry, 0);
    return lw_tuple(lw_tuple(w, lw_add(lw_dot(w, lw_item(carry, 1)), x)), lw_none());
}

static lw_value last_sum(lw_value w, lw_value start, lw_value xs) {
    return lw_sum(lw_item(lw_item(lw_scan(lw_def(advance), lw_tuple(w, start), xs), 0), 1));
}

static lw_value total(lw_value w, lw_value start, lw_value xs) {
    return lw_sum(lw_call(lw_vmap(lw_def(last_sum), .shared = LW_ARG(0) | LW_ARG(1)), w, start, xs));
}

/* With the identity for w and ones for xs, the states before the steps are 0, 1, 2 and 3. So each sample adds
 * 6 to every element of the gradient. */
static lw_value mean_gradient(void) {
    static double w[WIDTH][WIDTH], start[WIDTH], xs[BATCH * STEPS * WIDTH];
    for (int i = 0; i < WIDTH; i++) w[i][i] = 1;
    for (int i = 0; i < COUNT_OF(xs); i++) xs[i] = 1;
    lw_set_threads(3);
    return lw_mean(lw_call(lw_jit(lw_grad(lw_def(total))), lw_array(LW_F64, LW_SHAPE(WIDTH, WIDTH), w),
                           lw_array(LW_F64, LW_SHAPE(WIDTH), start),
                           lw_array(LW_F64, LW_SHAPE(BATCH, STEPS, WIDTH), xs)));
}

SCOPED_TEST(the_gradient_of_a_recurrence) { CHECK(number_in(mean_gradient()) == 6 * BATCH); }
