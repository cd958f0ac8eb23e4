/* Running a plan. Everything is allocated, and every launch prepared, before the first step. */
#include "runtime/run.h"

#include <string.h>

#include "backend/lapack.h"
#include "base/pool.h"
#include "base/settings.h"
#include "runtime/launch.h"
#include "runtime/window.h"

enum {
    SMALL_ROOM = 4 << 10, /* launches that need no more than this take it from the stack */
    STEP_WORK = 100       /* of a step or a loop's turn, beyond what it computes or moves */
};

typedef struct prepared_step {
    double work; /* its bodies aside */
    union {
        prepared_launch launch;
        void **addresses; /* of a loop's traded buffers, when it began */
    };
} prepared_step;

typedef struct run {
    const plan *plan;
    const int64_t *sizes;
    void **buffers;
    prepared_step *prepared;
    void *room;
    watch *watch;
    const callbacks *user;
    uint64_t callers_float_mode;
} run;

static void make_outputs(const run *r, array *const *inputs, array **outputs) {
    const plan *p = r->plan;
    for (int i = 0; i < p->output_count; i++) {
        plan_output out = p->outputs[i];
        const int64_t *shape = r->sizes + out.shape;
        plan_buffer home = out.buffer < 0 ? (plan_buffer){BUFFER_OUTPUT, .index = i} : p->buffers[out.buffer];
        if (home.origin == BUFFER_OUTPUT && home.index == i) {
            outputs[i] = array_new(out.dtype, out.weak, out.rank, shape);
            continue;
        }
        const array *same =
            home.origin == BUFFER_INPUT ? array_owned(inputs[home.index]) : outputs[home.index];
        outputs[i] = array_over(same->buffer, out.dtype, out.weak, out.rank, shape);
    }
}

static void *working_memory(size_t bytes) {
    buffer *made = buffer_try_new(bytes);
    if (!made)
        fail(LW_ERROR_MEMORY, "out of memory: could not allocate %zu bytes for intermediate results", bytes);
    return made->data;
}

static void locate_buffers(const run *r, array *const *inputs, array *const *outputs) {
    for (int i = 0; i < r->plan->buffer_count; i++) {
        plan_buffer b = r->plan->buffers[i];
        if (b.origin == BUFFER_TEMPORARY)
            r->buffers[i] = working_memory((size_t)r->sizes[b.bytes]);
        else if (b.origin == BUFFER_CONSTANT)
            r->buffers[i] = (void *)b.data;
        else if (b.origin != BUFFER_ROW)
            r->buffers[i] = array_data((b.origin == BUFFER_INPUT ? inputs : outputs)[b.index]);
    }
}

static void run_steps(const run *r, int first, int end);

static void swap_addresses(void **first, void **second) {
    void *kept = *first;
    *first = *second;
    *second = kept;
}

static void swap_contents(char *first, char *second, size_t bytes) {
    char kept[1024];
    for (size_t done = 0; done < bytes; done += sizeof kept) {
        size_t piece = MIN(sizeof kept, bytes - done);
        memcpy(kept, first + done, piece);
        memcpy(first + done, second + done, piece);
        memcpy(second + done, kept, piece);
    }
}

static void undo_trades(const run *r, const loop_step *loop, void *const *addresses) {
    for (int i = 0; i < loop->traded_count; i++) {
        traded_buffer own = loop->traded[i];
        const traded_buffer *other = &loop->traded[i];
        while (r->buffers[other->buffer] != addresses[i]) other++;
        if (other->buffer == own.buffer) continue;
        void *here = r->buffers[own.buffer];
        size_t bytes = (size_t)r->sizes[own.bytes];
        if (own.carry && other->carry)
            swap_contents(here, addresses[i], bytes);
        else if (own.carry)
            memcpy(addresses[i], here, bytes);
        else if (other->carry)
            memcpy(here, addresses[i], bytes);
        swap_addresses(&r->buffers[own.buffer], &r->buffers[other->buffer]);
    }
}

static void run_body(const run *r, const plan_step *step) {
    run_steps(r, step->loop.body, step->next);
    for (int i = 0; i < step->loop.trade_count; i++)
        swap_addresses(&r->buffers[step->loop.trades[i].first], &r->buffers[step->loop.trades[i].second]);
}

static void run_scan(const run *r, const plan_step *step) {
    const loop_step *loop = &step->loop;
    int64_t count = read_clamped(loop->control, r->buffers, r->sizes[loop->length]);
    for (int64_t i = 0; i < count && watch_allows(r->watch, STEP_WORK); i++) {
        int64_t number = loop->reverse ? count - 1 - i : i;
        *(int64_t *)r->buffers[loop->row_number] = number;
        for (const scan_row *row = loop->rows; row < loop->rows + loop->row_count; row++)
            r->buffers[row->row] = (char *)r->buffers[row->array] + number * r->sizes[row->bytes];
        run_body(r, step);
    }
}

static void run_while(const run *r, const plan_step *step, int test) {
    while (watch_allows(r->watch, STEP_WORK)) {
        run_steps(r, test, step->loop.body);
        if (watch_stopped(r->watch) || !read_clamped(step->loop.control, r->buffers, 1)) return;
        run_body(r, step);
    }
}

static void run_loop(const run *r, int index) {
    const plan_step *step = &r->plan->steps[index];
    void **addresses = r->prepared[index].addresses;
    for (int i = 0; i < step->loop.traded_count; i++) addresses[i] = r->buffers[step->loop.traded[i].buffer];
    if (step->kind == STEP_SCAN)
        run_scan(r, step);
    else
        run_while(r, step, index + 1);
    undo_trades(r, &step->loop, addresses);
}

static void run_branch(const run *r, const branch_step *step) {
    int64_t taken = read_clamped(step->index, r->buffers, step->count - 1);
    run_steps(r, step->bounds[taken], step->bounds[taken + 1]);
}

static void run_linalg(const run *r, const linalg_step *step) {
    void *buffers[LINALG_BUFFERS] = {0};
    for (int i = 0; i < step->operand_count + step->result_count; i++)
        buffers[i] = r->buffers[step->buffers[i]];
    lapack_run(&step->call, (const void *const *)buffers, buffers + step->operand_count);
}

static void call_user(const run *r, const callback_step *step) {
    int count = step->operand_count + step->result_count;
    array **arrays = NEW(scratch(), array *, count);
    bool wanted = false;
    for (int i = 0; i < count; i++) {
        callback_array a = step->arrays[i];
        arrays[i] =
            array_over(buffer_borrow(r->buffers[a.buffer]), a.dtype, false, a.rank, r->sizes + a.shape);
        wanted |= i >= step->operand_count && arrays[i]->size;
    }
    if (wanted) r->user->run(r->user, step, arrays);
}

/* The thread is put back as the caller had it, so a failure can unwind straight out of the run. */
static void run_callback(const run *r, const callback_step *step) {
    watch_resume(r->watch);
    float_mode_leave(r->callers_float_mode);
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) fail_again(&guard.failure);
    call_user(r, step);
    trap_leave(&guard);
    float_mode_enter();
    watch_after_callback(r->watch);
}

static void run_steps(const run *r, int first, int end) {
    for (int i = first; i < end && watch_allows(r->watch, r->prepared[i].work); i = r->plan->steps[i].next) {
        const plan_step *step = &r->plan->steps[i];
        switch (step->kind) {
        case STEP_KERNEL: launch_run(&r->prepared[i].launch, r->buffers, r->room, r->watch); break;
        case STEP_COPY:
            memcpy(r->buffers[step->copy.to], r->buffers[step->copy.from],
                   (size_t)r->sizes[step->copy.bytes]);
            break;
        case STEP_WINDOW: window_run(&step->window, r->sizes, r->buffers); break;
        case STEP_LINALG: run_linalg(r, &step->linalg); break;
        case STEP_CALLBACK: run_callback(r, &step->callback); break;
        case STEP_SCAN:
        case STEP_WHILE: run_loop(r, i); break;
        case STEP_BRANCH: run_branch(r, &step->branch); break;
        }
    }
}

static double work_of_window(const run *r, const window_step *step) {
    double elements = 1;
    for (int axis = 0; axis < step->rank; axis++) elements *= (double)r->sizes[step->window_shape + axis];
    return elements;
}

/* Gives about how much work the step is. */
static double prepare_step(const run *r, const plan_step *step, prepared_step *prepared) {
    switch (step->kind) {
    case STEP_KERNEL: return prepared->launch.work;
    case STEP_COPY: return (double)r->sizes[step->copy.bytes];
    case STEP_WINDOW: return work_of_window(r, &step->window);
    case STEP_LINALG:
        lapack_prepare(&step->linalg.call);
        return (double)step->linalg.call.order * (double)step->linalg.call.order *
               (double)step->linalg.call.columns;
    case STEP_SCAN:
    case STEP_WHILE: prepared->addresses = NEW(scratch(), void *, step->loop.traded_count); return 0;
    default: return 0;
    }
}

/* Gives the room that the largest needs. */
static size_t prepare_launches(const run *r, executable *const *codes, int threads) {
    size_t bytes = 0;
    for (int i = 0; i < r->plan->step_count; i++) {
        if (r->plan->steps[i].kind != STEP_KERNEL) continue;
        r->prepared[i].launch = launch_prepare(&r->plan->steps[i].launch, *codes++, r->sizes, threads);
        bytes = MAX(bytes, r->prepared[i].launch.bytes);
    }
    return bytes;
}

/* Each worker needs scratch of its own, so where memory is short there are fewer. NULL if a small room will
 * do. */
static void *find_room(const run *r, executable *const *codes) {
    for (int threads = lw_threads();; threads /= 2) {
        size_t bytes = prepare_launches(r, codes, threads);
        if (bytes <= SMALL_ROOM) return NULL;
        if (threads == 1) return working_memory(bytes);
        const buffer *room = buffer_try_new(bytes);
        if (room) return room->data;
    }
}

void plan_run(const plan *p, executable *const *codes, const callbacks *user, const int64_t *sizes,
              array *const *inputs, array **outputs) {
    watch over = {0};
    run r = {p,
             sizes,
             NEW(scratch(), void *, p->buffer_count),
             NEW(scratch(), prepared_step, p->step_count),
             .watch = &over,
             .user = user};
    make_outputs(&r, inputs, outputs);
    locate_buffers(&r, inputs, outputs);
    _Alignas(SCRATCH_ALIGNMENT) char small_room[SMALL_ROOM];
    r.room = find_room(&r, codes);
    if (!r.room) r.room = small_room;
    for (int i = 0; i < p->step_count; i++)
        r.prepared[i].work = STEP_WORK + prepare_step(&r, &p->steps[i], &r.prepared[i]);

    r.callers_float_mode = float_mode_enter();
    run_steps(&r, 0, p->step_count);
    float_mode_leave(r.callers_float_mode);
    watch_end(&over);
}
