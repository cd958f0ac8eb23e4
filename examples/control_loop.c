/* A controller steers a cart to rest at 0. Each tick it simulates its plan, and follows the gradient. */
#include <lanewise.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The motor saturates. Its rule ignores that, so a command beyond the limit can still be pulled back. */
static lw_value saturate(lw_value command) { return lw_clip(command, -1, 1); }
static lw_value pass_through(lw_value tangent, lw_value force, lw_value command) {
    return (void)force, (void)command, tangent;
}

/* (state, command) -> (next state, cost), for a closure over the time step and the motor. */
static lw_value step(const void *time_step, lw_value motor, int count, const lw_value *arguments) {
    (void)count;
    double dt = *(const double *)time_step;
    lw_value state = arguments[0], command = arguments[1];
    lw_value speed = lw_add(lw_item(state, 1), lw_mul(dt, lw_call(motor, command)));
    lw_value place = lw_add(lw_item(state, 0), lw_mul(dt, speed));
    lw_value cost = lw_add(lw_square(place), lw_mul(0.1, lw_add(lw_square(speed), lw_square(command))));
    return lw_tuple(lw_tuple(place, speed), cost);
}

static lw_fn cart(void) {
    const double dt = 0.1;
    lw_fn motor = lw_defjvp(lw_custom(lw_def(saturate)), lw_def(pass_through));
    return lw_closure(step, .environment = &dt, .environment_size = sizeof dt, .captured = motor);
}

static lw_value total_cost(lw_value plan, lw_value state) {
    return lw_sum(lw_item(lw_scan(cart(), state, plan), 1));
}

static lw_value tick(lw_value plan, lw_value state) {
    plan = lw_sub(plan, lw_mul(0.2, lw_call(lw_grad(lw_def(total_cost)), plan, state)));
    return lw_tuple(plan, lw_item(lw_call(cart(), state, lw_at(plan, 0)), 0));
}

int main(int count, char **options) {
    long ticks = count > 1 ? strtol(options[1], NULL, 10) : 200;
    double now[18] = {[16] = 2}, next[18], cost = 0; /* the plan, the place and the speed */
    lw_scope scope = lw_enter();
    lw_value plan = lw_array(LW_F64, LW_SHAPE(16), now), state = lw_tuple(now[16], now[17]);
    if (lw_read(total_cost(plan, state), LW_F64, &cost, 1)) printf("the first plan costs %g\n", cost);
    const lw_prepared *call = lw_prepare(lw_jit(lw_def(tick)), plan, state);
    if (!lw_leave(scope)) return fprintf(stderr, "%s\n", lw_error()), 1;
    void *room = malloc(call->scratch_bytes); /* from here on, nothing allocates, locks or compiles */
    lw_inputs inputs = LW_INPUTS(now, &now[16], &now[17]);
    lw_outputs outputs = LW_OUTPUTS(next, &next[16], &next[17]);
    long i = 0;
    for (; i < ticks && lw_launch(call, inputs, outputs, room, call->scratch_bytes) == LW_OK; i++) {
        memcpy(now, next, sizeof now);
        if (i % 40 == 0 && i < 200) printf("tick %3ld: place %6.3f, speed %6.3f\n", i, now[16], now[17]);
    }
    free(room);
    lw_prepared_free(call);
    return i < ticks;
}
