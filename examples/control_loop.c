/* A controller steers a cart to rest at 0. Each tick it simulates its plan, and improves it by the gradient.
 */
#include <lanewise.h>
#include <stdio.h>
#include <stdlib.h>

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
    double plan[16] = {0}, place = 2, speed = 0;
    lw_scope program = lw_enter();
    lw_fn controller = lw_jit(lw_def(tick));
    bool ok = true;
    for (long i = 0; ok && i < ticks; i++) {
        lw_scope scope = lw_enter(); /* all that a tick makes ends with it */
        lw_value next =
            lw_call(controller, lw_borrow(LW_F64, LW_SHAPE(16), NULL, plan), lw_tuple(place, speed));
        lw_read(lw_item(next, 0), LW_F64, plan, 16);
        lw_read(lw_item(lw_item(next, 1), 0), LW_F64, &place, 1);
        lw_read(lw_item(lw_item(next, 1), 1), LW_F64, &speed, 1);
        ok = lw_leave(scope);
        if (i % 40 == 0 && i < 200) printf("tick %3ld: place %6.3f, speed %6.3f\n", i, place, speed);
    }
    if (!ok) fprintf(stderr, "%s\n", lw_error());
    return !(lw_leave(program) && ok);
}
