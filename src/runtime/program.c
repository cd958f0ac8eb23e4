/* Programs: finding the plan for some inputs, and running it. */
#include "runtime/program.h"

#include <pthread.h>
#include <stdio.h>

#include "base/settings.h"

enum { MOST_PLANS = 24 };

/* A plan with an executable for each kernel. */
typedef struct ready_plan {
    counted counted;
    arena memory;
    const plan *plan;
    int kernel_count;
    executable **codes;
} ready_plan;

struct program {
    counted counted;
    const graph *graph;
    _Atomic(ready_plan *) fixed; /* the one plan of a graph with no symbols */
    int count;
    ready_plan *plans[MOST_PLANS]; /* the latest first; guarded by `lock` */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_plans(void) { pthread_mutex_lock(&lock); }

static void unlock_plans(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_plans, unlock_plans, unlock_plans);
}

static void finish_program(void *object) {
    program *p = object;
    release(atomic_load(&p->fixed));
    for (int i = 0; i < p->count; i++) release(p->plans[i]);
    release(p->graph);
}

program *program_new(const graph *g) {
    program *p = counted_new(sizeof *p, finish_program);
    p->graph = retain(g);
    return p;
}

const graph *program_graph(const program *p) { return p->graph; }

static const char *kernels_text(const ready_plan *ready, lw_stage stage) {
    text out = {0};
    for (int i = 0; i < ready->kernel_count; i++)
        append(&out, "/* kernel %d */\n%s", i,
               stage == LW_STAGE_SOURCE ? executable_source(ready->codes[i])
                                        : kernel_text(executable_kernel(ready->codes[i])));
    return text_string(&out);
}

/* NULL if the symbols are outside the plan's range. */
static const int64_t *sizes_in(const ready_plan *ready, const int64_t *symbols) {
    int64_t *sizes = NEW(scratch(), int64_t, expr_program_room(ready->plan->sizes));
    return expr_evaluate(ready->plan->sizes, symbols, sizes) ? sizes : NULL;
}

static void finish_ready_plan(void *object) { arena_free(&((ready_plan *)object)->memory); }

static ready_plan *make_plan(const graph *g, const int64_t *symbols) {
    if (debugging("graph")) fputs(graph_text(g), stderr);
    ready_plan *ready = counted_new(sizeof *ready, finish_ready_plan);
    ready->plan = arena_hold(&ready->memory, plan_graph(g, symbols));
    ready->codes = NEW(&ready->memory, executable *, ready->plan->step_count);
    for (int i = 0; i < ready->plan->step_count; i++) {
        const plan_step *step = &ready->plan->steps[i];
        if (step->kind == STEP_KERNEL)
            ready->codes[ready->kernel_count++] =
                arena_hold(&ready->memory, executable_for(step->launch.kernel));
    }
    const int64_t *sizes = sizes_in(ready, symbols);
    ENSURE(sizes);
    if (debugging("plan")) fputs(plan_text(ready->plan, sizes), stderr);
    if (debugging("kernel")) fputs(kernels_text(ready, LW_STAGE_KERNEL), stderr);
    return ready;
}

static const int64_t *bind_symbols(const graph *g, array *const *inputs) {
    int64_t *symbols = NEW(scratch(), int64_t, expr_symbol_count(g->sizes));
    for (int i = 0; i < g->input_count; i++)
        for (int axis = 0; axis < g->nodes[i].type.rank; axis++) {
            int symbol = expr_symbol_index(g->nodes[i].type.shape[axis]);
            if (symbol >= 0) symbols[symbol] = inputs[i]->shape[axis];
        }
    return symbols;
}

/* A plan that lasts as long as scratch(), with its sizes. */
typedef struct bound_plan {
    const ready_plan *ready;
    const int64_t *sizes;
} bound_plan;

static bound_plan fixed_plan(program *p) {
    if (!atomic_load(&p->fixed)) {
        ready_plan *none = NULL, *made = make_plan(p->graph, NULL);
        if (atomic_compare_exchange_strong(&p->fixed, &none, made)) retain(made);
    }
    const ready_plan *ready = atomic_load(&p->fixed);
    return (bound_plan){ready, sizes_in(ready, NULL)};
}

static ready_plan *plan_at(program *p, int index) {
    lock_plans();
    ready_plan *found = index < p->count ? retain(p->plans[index]) : NULL;
    unlock_plans();
    return arena_adopt(scratch(), found);
}

static void add_plan(program *p, ready_plan *made) {
    lock_plans();
    ready_plan *oldest = p->count == MOST_PLANS ? p->plans[--p->count] : NULL;
    for (int i = p->count++; i > 0; i--) p->plans[i] = p->plans[i - 1];
    p->plans[0] = retain(made);
    unlock_plans();
    release(oldest);
}

static bound_plan plan_for(program *p, array *const *inputs) {
    if (!p->graph->sizes) return fixed_plan(p);
    const int64_t *symbols = bind_symbols(p->graph, inputs);
    ready_plan *ready = NULL;
    for (int i = 0; (ready = plan_at(p, i)); i++) {
        const int64_t *sizes = sizes_in(ready, symbols);
        if (sizes) return (bound_plan){ready, sizes};
    }
    ready = make_plan(p->graph, symbols);
    add_plan(p, ready);
    return (bound_plan){ready, sizes_in(ready, symbols)};
}

static void compile_plan(const ready_plan *ready) { executables_compile(ready->codes, ready->kernel_count); }

void program_run(program *p, const callbacks *user, array *const *inputs, array **outputs) {
    bound_plan bound = plan_for(p, inputs);
    if (chosen_backend() == LW_BACKEND_NATIVE) compile_plan(bound.ready);
    plan_run(bound.ready->plan, bound.ready->codes, user, bound.sizes, inputs, outputs);
    executables_report();
}

void program_compile(program *p, array *const *inputs) { compile_plan(plan_for(p, inputs).ready); }

const char *program_text(program *p, lw_stage stage, array *const *inputs) {
    if (stage == LW_STAGE_GRAPH) return graph_text(p->graph);
    bound_plan bound = plan_for(p, inputs);
    return stage == LW_STAGE_PLAN ? plan_text(bound.ready->plan, bound.sizes)
                                  : kernels_text(bound.ready, stage);
}
