/* Sums over outer products that are never formed, with each allocation failing in turn. */
#include "api/failing.h"

enum { BATCH = 4, WIDTH = 256 };

static lw_value loss(lw_value w, lw_value x, lw_value d) { return lw_dot(lw_dot(x, w), d); }

static lw_value squared_norms(lw_value w, lw_value xs, lw_value ds) {
    lw_value each = lw_call(lw_vmap(lw_grad(lw_def(loss)), .shared = LW_ARG(0)), w, xs, ds);
    return lw_sum(lw_square(each), .axes = LW_AXES(1, 2));
}

/* The squares of the last two samples' factors are out of range, so those are formed after all. */
static lw_value norms_of_four(void) {
    static const double inputs[BATCH] = {1, 0, 0x1p600, 0x1p-600},
                        cotangents[BATCH] = {0.5, 3, 0x1p-600, 0x1p601};
    static double w[WIDTH][WIDTH], xs[BATCH][WIDTH], ds[BATCH][WIDTH];
    for (int i = 0; i < BATCH; i++) {
        for (int k = 0; k < WIDTH; k++) {
            xs[i][k] = inputs[i];
            ds[i][k] = cotangents[i] / WIDTH;
        }
    }
    return lw_call(lw_jit(lw_def(squared_norms)), lw_array(LW_F64, LW_SHAPE(WIDTH, WIDTH), w),
                   lw_array(LW_F64, LW_SHAPE(BATCH, WIDTH), xs),
                   lw_array(LW_F64, LW_SHAPE(BATCH, WIDTH), ds));
}

TEST(norms_of_per_sample_gradients) { fail_each_allocation(norms_of_four, "[0.25 0.   1.   4.  ]"); }
