/* Launching a kernel, and finishing its reductions.
 *
 * A reduction has three stages, each in a fixed order: the kernel's partial results over a stretch of lanes,
 * each task's total of those, and the total of the tasks. Floats are totalled in float64. */
#include "runtime/launch.h"

#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "lanewise/arrays.h"

enum {
    TASK_WORK = 1 << 18, /* about ten microseconds of native code */
    MOST_TASKS = 256,
    MOST_REDUCING_TASKS = 64,
    SHORTEST_REDUCING_TASK = 16 * PARTIALS, /* so that totalling costs little beside accumulating */
    FULL_TILE = 256,                        /* of the interpreter */
    NATIVE_STEP = 64,
    STRETCH = 256 * PARTIALS /* so that few float32 terms meet in one partial result */
};

typedef struct running {
    const prepared_launch *prepared;
    void *const *buffers;
    char *room;
    scalar *totals; /* `slots` for each task */
} running;

static size_t whole_lines(int64_t count, size_t size) {
    return (size_t)round_up(count * (int64_t)size, SCRATCH_ALIGNMENT);
}

static size_t partial_bytes(const kernel_step *step, int port_index) {
    return whole_lines(step->slots[port_index] * PARTIALS,
                       lw_dtype_size(step->kernel->ports[port_index].dtype));
}

prepared_launch launch_prepare(const kernel_step *step, executable *code, const int64_t *sizes, int threads) {
    const kernel *k = step->kernel;
    prepared_launch p = {step, code, sizes[step->lanes], sizes + step->parameters, .tasks = 1};
    p.work = (double)p.lanes * (double)k->cost;
    p.worker_bytes = whole_lines(k->port_count, sizeof(void *));
    for (int i = 0; i < k->port_count; i++) {
        p.slots += step->slots[i];
        if (step->slots[i]) p.worker_bytes += partial_bytes(step, i);
    }
    p.task_lanes = p.lanes;
    if (p.work >= 2 * TASK_WORK) {
        int64_t tasks = (int64_t)fmin(p.work / TASK_WORK, p.slots ? MOST_REDUCING_TASKS : MOST_TASKS);
        int64_t shortest = MIN(p.slots ? SHORTEST_REDUCING_TASK : FULL_TILE, p.lanes / 8);
        p.task_lanes = MAX(shortest, (p.lanes + tasks - 1) / tasks);
        p.task_lanes = round_up(p.task_lanes, p.task_lanes > FULL_TILE     ? FULL_TILE
                                              : p.task_lanes > NATIVE_STEP ? NATIVE_STEP
                                                                           : LANE_BLOCK);
        p.tasks = (int)((p.lanes + p.task_lanes - 1) / p.task_lanes);
    }
    p.workers = MIN(threads, p.tasks);
    p.worker_bytes += whole_lines((int64_t)executable_scratch_bytes(code, p.task_lanes), 1);
    p.bytes = (size_t)p.workers * p.worker_bytes + whole_lines(p.tasks * p.slots, sizeof(scalar));
    return p;
}

static lw_dtype total_dtype(port p) { return dtype_is(p.dtype, KIND_FLOAT) ? LW_F64 : p.dtype; }

static bool is_float_sum(port p) { return p.role == PORT_SUM && dtype_is(p.dtype, KIND_FLOAT); }

typedef union real_bits {
    scalar bits;
    double real;
} real_bits;

static scalar combined(port p, scalar total, scalar term) {
    if (is_float_sum(p)) return (real_bits){.real = (real_bits){total}.real + (real_bits){term}.real}.bits;
    return evaluate_op(reduction_op(p), total_dtype(p), total_dtype(p),
                       (const scalar[MAX_OPERANDS]){total, term});
}

static void reset_partials(port p, void *partials, int64_t slots) {
    scalar start = reduction_identity(p.role, p.dtype);
    if (!start) memset(partials, 0, (size_t)(slots * PARTIALS * dtype_size(p.dtype)));
    for (int64_t i = 0; start && i < slots * PARTIALS; i++) scalar_store(p.dtype, partials, i, start);
}

/* Sums of floats can have thousands of slots, so theirs is written to be fast. */
static scalar total_of_partials(port p, const void *partials, int64_t slot) {
    if (is_float_sum(p)) {
        double terms[PARTIALS];
        for (int i = 0; p.dtype == LW_F32 && i < PARTIALS; i++)
            terms[i] = ((const float *)partials)[slot * PARTIALS + i];
        if (p.dtype != LW_F32) memcpy(terms, (const double *)partials + slot * PARTIALS, sizeof terms);
        for (int half = PARTIALS / 2; half; half /= 2)
            for (int i = 0; i < half; i++) terms[i] += terms[i + half];
        return (real_bits){.real = terms[0]}.bits;
    }
    scalar total = reduction_identity(p.role, total_dtype(p));
    for (int i = 0; i < PARTIALS; i++)
        total = combined(
            p, total,
            scalar_cast(total_dtype(p), p.dtype, scalar_load(p.dtype, partials, slot * PARTIALS + i)));
    return total;
}

static void run_reducing(const prepared_launch *p, launch call, scalar *totals) {
    const kernel *k = p->step->kernel;
    const int64_t *slots = p->step->slots, first = call.begin, last = call.end;
    for (; call.begin < last; call.begin = call.end) {
        call.end = MIN(last, call.begin + STRETCH);
        for (int i = 0; i < k->port_count; i++)
            if (slots[i]) reset_partials(k->ports[i], call.ports[i], slots[i]);
        executable_run(p->code, &call);
        scalar *total = totals;
        for (int i = 0; i < k->port_count; i++)
            for (int64_t slot = 0; slot < slots[i]; slot++, total++) {
                scalar stretch = total_of_partials(k->ports[i], call.ports[i], slot);
                *total = call.begin == first ? stretch : combined(k->ports[i], *total, stretch);
            }
    }
}

static void run_task(void *context, int task, int worker) {
    const running *r = context;
    const prepared_launch *p = r->prepared;
    int port_count = p->step->kernel->port_count;
    void **ports = (void **)(r->room + (size_t)worker * p->worker_bytes);
    char *next = (char *)ports + whole_lines(port_count, sizeof *ports);
    for (int i = 0; i < port_count; i++) {
        ports[i] = p->step->slots[i] ? next : r->buffers[p->step->buffers[i]];
        if (p->step->slots[i]) next += partial_bytes(p->step, i);
    }
    launch call = {ports, p->parameters, next, task * p->task_lanes,
                   .end = MIN(p->lanes, (task + 1) * p->task_lanes)};
    if (p->slots)
        run_reducing(p, call, r->totals + task * p->slots);
    else
        executable_run(p->code, &call);
}

static void finish_reductions(void *context, int task, int worker) {
    (void)task, (void)worker;
    const running *r = context;
    const prepared_launch *p = r->prepared;
    scalar *totals = r->totals;
    for (int i = 0; i < p->step->kernel->port_count; totals += p->step->slots[i++]) {
        port reduction = p->step->kernel->ports[i];
        for (int later = 1; later < p->tasks; later++)
            for (int64_t slot = 0; slot < p->step->slots[i]; slot++)
                totals[slot] = combined(reduction, totals[slot], totals[later * p->slots + slot]);
        for (int64_t slot = 0; slot < p->step->slots[i]; slot++)
            scalar_store(reduction.dtype, r->buffers[p->step->buffers[i]], slot,
                         scalar_cast(reduction.dtype, total_dtype(reduction), totals[slot]));
    }
}

void launch_run(const prepared_launch *prepared, void *const *buffers, void *room) {
    running r = {prepared, buffers, room,
                 (scalar *)((char *)room + (size_t)prepared->workers * prepared->worker_bytes)};
    pool_run(prepared->tasks, prepared->workers, run_task, &r);
    if (prepared->slots) pool_run(1, 1, finish_reductions, &r); /* for the floating-point mode */
}
