/* The arm and cartpole workloads through the C interface, and the loops that time them and CasADi's code.
 * from_c.py builds this, supplies the buffers and checks the results. */
#include <lanewise.h>
#include <string.h>
#include <time.h>

enum { JOINTS = 7, STEPS = 100 };

typedef int casadi_function(const void **inputs, void **outputs, void *integers, void *reals, int memory);

/* NULL on failure. */
const lw_prepared *prepare_workload(const char *name, int batch);

/* These give the CPU seconds of one call, or -1 if a call fails. */
double time_lanewise(int calls, const lw_prepared *call, const void **inputs, void **outputs, void *scratch);
double time_casadi(int calls, casadi_function *function, const void **inputs, void **outputs, void *integers,
                   void *reals, int memory);

static lw_value link_matrix(int joint, lw_value angle) {
    static const struct {
        double a, d, twist;
    } links[JOINTS] = {{0, 0.333, 0},        {0, 0, -1}, {0, 0.316, 1},    {0.0825, 0, 1},
                       {-0.0825, 0.384, -1}, {0, 0, 1},  {0.088, 0.107, 1}};
    double a = links[joint].a, d = links[joint].d, sa = links[joint].twist, ca = sa == 0;
    lw_value c = lw_cos(angle), s = lw_sin(angle);
    return lw_stack(lw_stack(c, lw_neg(s), 0.0, a), lw_stack(lw_mul(s, ca), lw_mul(c, ca), -sa, -sa * d),
                    lw_stack(lw_mul(s, sa), lw_mul(c, sa), ca, ca * d),
                    lw_stack(lw_zeros_like(c), 0.0, 0.0, 1.0));
}

static lw_value tip(lw_value angles) {
    lw_value pose = lw_eye(LW_F32, 4);
    for (int joint = 0; joint < JOINTS; joint++)
        pose = lw_matmul(pose, link_matrix(joint, lw_at(angles, joint)));
    return lw_index(pose, LW_SLICE(0, 3), LW_AT(3));
}

static lw_value slope(lw_value state, lw_value force) {
    lw_value angle = lw_at(state, 1), speed = lw_at(state, 2), spin = lw_at(state, 3);
    lw_value s = lw_sin(angle), c = lw_cos(angle);
    lw_value push = lw_div(lw_add(force, lw_mul(lw_mul(lw_mul(0.05, spin), spin), s)), 1.1);
    lw_value inertia = lw_mul(0.5, lw_sub(4.0 / 3.0, lw_div(lw_mul(lw_mul(0.1, c), c), 1.1)));
    lw_value turn = lw_div(lw_sub(lw_mul(9.81, s), lw_mul(c, push)), inertia);
    return lw_stack(speed, spin, lw_sub(push, lw_div(lw_mul(lw_mul(0.05, turn), c), 1.1)), turn);
}

static lw_value step(lw_value state, lw_value force) {
    const double dt = 0.01;
    lw_value k1 = slope(state, force);
    lw_value k2 = slope(lw_add(state, lw_mul(0.5 * dt, k1)), force);
    lw_value k3 = slope(lw_add(state, lw_mul(0.5 * dt, k2)), force);
    lw_value k4 = slope(lw_add(state, lw_mul(dt, k3)), force);
    lw_value rate = lw_add(lw_add(lw_add(k1, lw_mul(2.0, k2)), lw_mul(2.0, k3)), k4);
    state = lw_add(state, lw_mul(dt / 6, rate));
    return lw_tuple(state, lw_add(lw_sum(lw_mul(state, state)), lw_mul(lw_mul(0.01, force), force)));
}

static lw_value cost(lw_value forces, lw_value start) {
    return lw_sum(lw_item(lw_scan(lw_def(step), start, forces), 1));
}

static lw_value example(int batch, int width) { return lw_full(LW_F32, LW_SHAPE(batch, width), 0); }

const lw_prepared *prepare_workload(const char *name, int batch) {
    lw_scope scope = lw_enter();
    const lw_prepared *call = NULL;
    if (!strcmp(name, "arm"))
        call = lw_prepare(lw_jit(lw_vmap(lw_jacfwd(lw_def(tip)))), example(batch, JOINTS));
    if (!strcmp(name, "cartpole"))
        call = lw_prepare(lw_jit(lw_vmap(lw_value_and_grad(lw_def(cost)))), example(batch, STEPS),
                          example(batch, 4));
    return lw_leave(scope) ? call : NULL;
}

static double seconds_each(clock_t start, int calls) {
    return (double)(clock() - start) / CLOCKS_PER_SEC / calls;
}

double time_lanewise(int calls, const lw_prepared *call, const void **inputs, void **outputs, void *scratch) {
    lw_inputs from = {call->input_count, inputs};
    lw_outputs to = {call->output_count, outputs};
    clock_t start = clock();
    for (int i = 0; i < calls; i++)
        if (lw_launch(call, from, to, scratch, call->scratch_bytes) != LW_OK) return -1;
    return seconds_each(start, calls);
}

double time_casadi(int calls, casadi_function *function, const void **inputs, void **outputs, void *integers,
                   void *reals, int memory) {
    clock_t start = clock();
    for (int i = 0; i < calls; i++)
        if (function(inputs, outputs, integers, reals, memory)) return -1;
    return seconds_each(start, calls);
}
