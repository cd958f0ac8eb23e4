/* Times a compiled x + 1 on one number from C, against an indirect call to a C function that does it. The
 * exit status is 1 if a result is wrong. */
#include <lanewise.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 100000, ROUNDS = 50, BAR = 25 };

static lw_value add_one(lw_value x) { return lw_add(x, 1); }

static void add_one_in_c(const double *x, double *result) { *result = *x + 1; }

static void (*volatile indirect)(const double *, double *) = add_one_in_c;
static lw_fn compiled;
static const lw_prepared *call;
static void *scratch;

/* Each makes CALLS calls that do not wait for one another, and gives the last result. */

static double call_indirectly(double x) {
    double result = 0;
    for (int i = 0; i < CALLS; i++) indirect(&x, &result);
    return result;
}

static double call_prepared(double x) {
    double result = 0;
    for (int i = 0; i < CALLS; i++)
        lw_launch(call, LW_INPUTS(&x), LW_OUTPUTS(&result), scratch, call->scratch_bytes);
    return result;
}

static double call_with_handles(double x) {
    double result = 0;
    for (int i = 0; i < CALLS; i++) {
        lw_scope scope = lw_enter();
        lw_read(lw_call(compiled, x), LW_F64, &result, 1);
        lw_leave(scope);
    }
    return result;
}

static double cpu_nanoseconds(void) { return (double)clock() * 1e9 / CLOCKS_PER_SEC; }

int main(void) {
    lw_scope scope = lw_enter();
    compiled = lw_jit(lw_def(add_one));
    call = lw_prepare(compiled, 0.0);
    scratch = call ? malloc(call->scratch_bytes) : NULL;
    double (*const ways[])(double) = {call_indirectly, call_prepared, call_with_handles};
    double best[] = {INFINITY, INFINITY, INFINITY};
    bool right = scratch != NULL;
    for (int round = 0; right && round < ROUNDS; round++)
        for (int way = 0; way < 3; way++) {
            double start = cpu_nanoseconds();
            right &= ways[way](round) == round + 1;
            best[way] = fmin(best[way], (cpu_nanoseconds() - start) / CALLS);
        }
    printf("x + 1 from C: nanoseconds, and times an indirect call's %.2f\n", best[0]);
    printf("  %-24s%10.1f%8.1fx  (bar: at most %d)\n", "lw_launch", best[1], best[1] / best[0], BAR);
    printf("  %-24s%10.1f%8.1fx\n", "lw_call and lw_read", best[2], best[2] / best[0]);
    free(scratch);
    lw_prepared_free(call);
    if (lw_leave(scope) && right) return 0;
    fprintf(stderr, "the result is wrong: %s\n", lw_error());
    return 1;
}
