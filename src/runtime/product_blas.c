/* Our routines match the common libraries on the CPUs that both know, but a library may know more of a CPU,
 * such as a matrix unit. So one that is merely found must first win a race. */
#include "runtime/product_blas.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "backend/libraries.h"
#include "base/error.h"
#include "base/pool.h"
#include "base/settings.h"
#include "runtime/product.h"

enum {
    SHORTEST_SIDE = 128,
    RACE_ORDER = 1024, /* a library that wins is trusted with no shorter side */
    RACE_RUNS = 3,
    ORDINARY_BYTE = 0x3f, /* repeated, it makes a normal number of either dtype */
    REPAYING_RUNS =
        16 /* a product is this many runs' work, so that the race adds a fraction to its first call */
};

/* Of our times. A library takes the threads that it likes, so it must also save the CPUs' time. */
static const double WINNING_SHARE = 0.85;

/* For float32 and float64; NULL until the choice is made. */
static _Atomic(blas_gemm *) choices[2];

/* Stands for the choice of no library. */
static void no_gemm(void) {}
#define NO_GEMM ((blas_gemm *)no_gemm)

typedef struct times {
    double wall, cpu;
} times;

static times times_now(void) { return (times){(double)nanoseconds(), (double)clock()}; }

/* The least times of a few runs, or of one that is too slow to try again. */
static times time_product(const prepared_product *p, void *const *buffers, void *room, double hopeless) {
    times best = {INFINITY, INFINITY};
    for (int run = 0; run < RACE_RUNS; run++) {
        watch over = {0};
        times start = times_now();
        uint64_t mode = float_mode_enter();
        product_run(p, buffers, room, &over);
        float_mode_leave(mode);
        times end = times_now();
        watch_end(&over);
        best = (times){fmin(best.wall, end.wall - start.wall), fmin(best.cpu, end.cpu - start.cpu)};
        if (best.wall > hopeless) break;
    }
    return best;
}

/* Ours go first, since a library's threads spin for a while after it returns. */
bool blas_wins_race(blas_gemm *gemm, lw_dtype dtype, int64_t order) {
    const struct {
        int64_t extents[PRODUCT_AXES];
        product_view views[PRODUCT_ARRAYS];
    } sizes = {{1, 1, order, order, order},
               {{0, {0, 0, order, 0, 1}}, {0, {0, 0, 0, 1, order}}, {0, {0, 0, order, 1, 0}}}};
    product_step step = {dtype, .buffers = (const int[]){0, 0, 1}, .views = PRODUCT_AXES};
    prepared_product p =
        product_prepare(product_routines_for(dtype), &step, NULL, (const int64_t *)&sizes, lw_threads());
    size_t bytes = (size_t)round_up(order * order * dtype_size(dtype), CACHE_LINE);
    char *memory = align_up(NEW_UNSET(scratch(), char, 2 * bytes + p.bytes + CACHE_LINE), CACHE_LINE);
    memset(memory, ORDINARY_BYTE, 2 * bytes);
    void *buffers[] = {memory, memory + bytes};
    times ours = time_product(&p, buffers, memory + 2 * bytes, INFINITY);
    p.gemm = gemm;
    times theirs = time_product(&p, buffers, memory + 2 * bytes, RACE_RUNS * ours.wall);
    return theirs.wall < WINNING_SHARE * ours.wall && theirs.cpu < WINNING_SHARE * ours.cpu;
}

static int64_t shortest_side(const product_method *m) {
    return MIN(m->depth, MIN(m->sides[0].count, m->sides[1].count));
}

static bool repays_race(const product_method *m) {
    double work = (double)m->depth * (double)m->sides[0].count * (double)m->sides[1].count;
    return shortest_side(m) >= RACE_ORDER && work >= REPAYING_RUNS * pow(RACE_ORDER, 3);
}

/* Of threads that choose at once, the first to finish chooses for all. */
blas_gemm *blas_for(const product_method *m) {
    if (shortest_side(m) < SHORTEST_SIDE || !blas_can_multiply(m)) return NULL;
    const char *setting = getenv("LANEWISE_BLAS");
    if (!names_library(setting) && !repays_race(m)) return NULL;
    lw_dtype dtype = m->routines->dtype;
    _Atomic(blas_gemm *) *chosen = &choices[dtype == LW_F64];
    blas_gemm *gemm = atomic_load(chosen);
    if (!gemm) {
        blas_gemm *found = blas_find(dtype, setting);
        if (!found || (!names_library(setting) && !blas_wins_race(found, dtype, RACE_ORDER))) found = NO_GEMM;
        if (atomic_compare_exchange_strong(chosen, &gemm, found)) gemm = found;
    }
    return gemm == NO_GEMM ? NULL : gemm;
}
