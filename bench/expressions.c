/* Precomputed against plain evaluation of 200 expressions: the extents, strides, grids and buffer offsets of
 * a launch. Each round binds new sizes and reads every value. It fails if the ways disagree. */
#include <lanewise.h>
#include <stdio.h>
#include <time.h>

enum { BUFFERS = 40, COUNT = 5 * BUFFERS, ROUNDS = 200, REPEATS = 15, BAR = 5 };

typedef struct problem {
    lw_value symbols[3], expressions[COUNT];
} problem;

/* Offsets restart every `run` buffers. With a run of 1, no expression builds on another buffer's. */
static void build(problem *p, int run) {
    for (int i = 0; i < 3; i++) p->symbols[i] = lw_expr_symbol((const char *[]){"n", "m", "k"}[i], LW_I64);
    lw_value offset = lw_int(0), *next = p->expressions;
    for (int i = 0; i < BUFFERS; i++) {
        lw_value rows = lw_expr(LW_EXPR_ADD, p->symbols[i % 3], i + 1);
        lw_value columns = lw_expr(LW_EXPR_MAXIMUM, lw_expr(LW_EXPR_SUB, p->symbols[(i + 1) % 3], i), 1);
        lw_value stride = lw_expr(LW_EXPR_MUL, lw_expr(LW_EXPR_CEIL_DIV, columns, 8), 8);
        lw_value size = lw_expr(LW_EXPR_MUL, rows, stride);
        offset = lw_expr(LW_EXPR_ADD, i % run ? offset : lw_int(64), lw_expr(LW_EXPR_MUL, size, 4));
        *next++ = rows;
        *next++ = stride;
        *next++ = lw_expr(LW_EXPR_MINIMUM, lw_expr(LW_EXPR_CEIL_DIV, size, 256), 65535);
        *next++ = lw_expr(LW_EXPR_WHERE, lw_expr(LW_EXPR_EQ, lw_expr(LW_EXPR_MOD, columns, 4), 0), 4, 1);
        *next++ = offset;
    }
}

typedef enum way { PLAIN, ONE_BY_ONE, ALL_AT_ONCE } way;

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

/* The least CPU time of a round, in microseconds. */
static double measure(const problem *p, way how, int64_t *total) {
    lw_evaluator *ev = lw_evaluator_new();
    if (how != PLAIN) lw_precompute(ev, COUNT, p->expressions);
    lw_number numbers[COUNT] = {0};
    double least = 1e9;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = cpu_seconds();
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < 3; i++) lw_bind_int(ev, p->symbols[i], 100 + round * (i + 1));
            if (how == ALL_AT_ONCE) lw_evaluate_all(ev, numbers, COUNT);
            for (int i = 0; i < COUNT; i++) {
                if (how != ALL_AT_ONCE) lw_evaluate(ev, p->expressions[i], &numbers[i]);
                *total += numbers[i].as_int;
            }
        }
        double taken = (cpu_seconds() - start) * 1e6 / ROUNDS;
        if (taken < least) least = taken;
    }
    lw_evaluator_free(ev);
    return least;
}

static bool report(const char *name, int run) {
    problem p;
    build(&p, run);
    int64_t totals[3] = {0};
    double plain = measure(&p, PLAIN, &totals[0]), each = measure(&p, ONE_BY_ONE, &totals[1]);
    double all = measure(&p, ALL_AT_ONCE, &totals[2]);
    printf("| %s | %.1f | %.2f (%.1fx) | %.2f (%.1fx) | %s |\n", name, plain, each, plain / each, all,
           plain / all, plain >= BAR * each ? "met" : "missed");
    return totals[0] == totals[1] && totals[0] == totals[2];
}

int main(void) {
    lw_scope scope = lw_enter();
    printf("| %d expressions, in us | plain | precomputed | with lw_evaluate_all | %dx "
           "|\n|---|---|---|---|---|\n",
           COUNT, BAR);
    bool agree = report("separate buffers", 1) && report("offsets in one block", BUFFERS);
    if (lw_leave(scope) && agree) return 0;
    fprintf(stderr, "%s\n", *lw_error() ? lw_error() : "precomputed and plain results differ");
    return 1;
}
