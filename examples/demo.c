/* The main job: the gradient of a function of one sample, for a million samples, beside a plain loop.
 *
 * The function is the price of a European call option, and its derivatives are the option's "greeks". */
#include <lanewise.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SAMPLES = 1 << 20, REPEATS = 10 };
static const double rate = 0.03, years = 2, root_half = 0.7071067811865476;

static lw_value normal_cdf(lw_value x) { return lw_mul(0.5, lw_add(1, lw_erf(lw_mul(x, root_half)))); }

/* The price of one option, whose strike is 1. */
static lw_value price(lw_value spot, lw_value volatility) {
    lw_value spread = lw_mul(volatility, sqrt(years));
    lw_value d = lw_add(lw_div(lw_add(lw_log(spot), rate * years), spread), lw_mul(0.5, spread));
    return lw_sub(lw_mul(spot, normal_cdf(d)), lw_mul(exp(-rate * years), normal_cdf(lw_sub(d, spread))));
}

static float spots[SAMPLES], volatilities[SAMPLES], by_hand[2][SAMPLES], by_lanewise[2][SAMPLES];

/* The same two derivatives from the textbook's formulas. */
static void plain_loop(void) {
    for (int i = 0; i < SAMPLES; i++) {
        float spread = volatilities[i] * (float)sqrt(years);
        float d = (logf(spots[i]) + (float)(rate * years)) / spread + 0.5F * spread;
        by_hand[0][i] = 0.5F * (1 + erff(d * (float)root_half));
        by_hand[1][i] = spots[i] * (float)sqrt(years) * 0.3989422804F * expf(-0.5F * d * d);
    }
}

static double milliseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

/* A scope for each call frees its results, and reports any error. */
static double timed_call(lw_fn greeks, lw_value spot, lw_value volatility) {
    lw_scope scope = lw_enter();
    double start = milliseconds();
    lw_value result = lw_call(greeks, spot, volatility);
    double elapsed = milliseconds() - start;
    for (int k = 0; k < 2; k++) lw_read(lw_item(result, k), LW_F32, by_lanewise[k], SAMPLES);
    if (lw_leave(scope)) return elapsed;
    fprintf(stderr, "%s\n", lw_error());
    exit(1);
}

int main(void) {
    for (int i = 0; i < SAMPLES; i++) {
        spots[i] = 0.5F + (float)(i * 7919L % 1000) / 1000;
        volatilities[i] = 0.1F + (float)(i % 97) / 200;
    }
    lw_scope scope = lw_enter();
    lw_fn greeks = lw_jit(lw_vmap(lw_grad(lw_def(price), .argnums = lw_tuple(0, 1))));
    lw_value spot = lw_array(LW_F32, LW_SHAPE(SAMPLES), spots);
    lw_value volatility = lw_array(LW_F32, LW_SHAPE(SAMPLES), volatilities);

    double first = timed_call(greeks, spot, volatility), steady = INFINITY, loop = INFINITY, worst = 0;
    lw_compile(greeks, spot, volatility); /* or go on calling: it compiles in the background */
    for (int i = 0; i < REPEATS; i++) steady = fmin(steady, timed_call(greeks, spot, volatility));
    for (int i = 0; i < REPEATS; i++) {
        double start = milliseconds();
        plain_loop();
        loop = fmin(loop, milliseconds() - start);
    }
    lw_leave(scope);

    printf("jit(vmap(grad(price))) for %d options\n\n    spot volatility    delta     vega\n", SAMPLES);
    for (int i = 1; i < 5; i++)
        printf("%8.3f %10.3f %8.5f %8.5f\n", spots[i], volatilities[i], by_lanewise[0][i], by_lanewise[1][i]);
    int wrong = 0;
    for (int k = 0; k < 2; k++)
        for (int i = 0; i < SAMPLES; i++) {
            double gap = fabsf(by_lanewise[k][i] - by_hand[k][i]);
            wrong += !(gap < 1e-4);
            worst = fmax(worst, gap);
        }
    printf("\nlargest difference from the textbook's formulas: %.1e\n\n", worst);
    printf("plain loop, derived by hand  %7.2f ms\n", loop);
    printf("lanewise, first call         %7.2f ms\n", first);
    printf("lanewise, native code        %7.2f ms  (%.1f times faster, on %d threads)\n", steady,
           loop / steady, lw_threads());
    return wrong != 0;
}
