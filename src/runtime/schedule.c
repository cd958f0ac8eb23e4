/* Making a schedule: dividing each launch, weighing each step, and laying out the working memory. */
#include "runtime/schedule.h"

#include <string.h>

static double work_of_window(const window_step *step, const int64_t *sizes) {
    double elements = 1;
    for (int axis = 0; axis < step->rank; axis++) elements *= (double)sizes[step->window_shape + axis];
    return elements;
}

static double work_of_linalg(const linalg_call *call) {
    return (double)call->order * (double)call->order * (double)call->columns;
}

static size_t address_bytes(int64_t count) {
    return (size_t)round_up(count * (int64_t)sizeof(void *), SCRATCH_ALIGNMENT);
}

static void prepare_steps(schedule *s) {
    executable *const *code = s->ready->codes;
    int addresses = s->plan->buffer_count;
    size_t room = 0;
    for (int i = 0; i < s->plan->step_count; i++) {
        const plan_step *step = &s->plan->steps[i];
        prepared_step *prepared = &s->steps[i];
        switch (step->kind) {
        case STEP_KERNEL:
            prepared->launch = launch_prepare(&step->launch, *code++, s->sizes, s->threads);
            prepared->work = prepared->launch.work;
            room = MAX(room, prepared->launch.bytes);
            break;
        case STEP_PRODUCT:
            prepared->product = product_prepare(&step->product, step->product.epilogue ? *code++ : NULL,
                                                s->sizes, s->threads);
            prepared->work = prepared->product.work;
            room = MAX(room, prepared->product.bytes);
            break;
        case STEP_TABLE:
            prepared->table =
                table_prepare(*code++, step->table.count,
                              step->table.packed ? NULL : s->sizes + step->table.lengths, s->threads);
            prepared->work = prepared->table.work;
            room = MAX(room, prepared->table.bytes + address_bytes(cell_count(&step->table)));
            break;
        case STEP_COPY: prepared->work = (double)s->sizes[step->copy.bytes]; break;
        case STEP_WINDOW: prepared->work = work_of_window(&step->window, s->sizes); break;
        case STEP_LINALG:
            prepared->work = work_of_linalg(&step->linalg.call);
            s->has_linalg = true;
            break;
        case STEP_SCAN:
        case STEP_WHILE:
            prepared->addresses = addresses;
            addresses += step->loop.traded_count;
            break;
        default: break;
        }
        prepared->work += STEP_WORK;
    }
    s->room_offset = address_bytes(addresses);
    s->temporaries_offset = s->room_offset + room;
    s->bytes = s->temporaries_offset + (size_t)s->sizes[s->plan->temporary_bytes];
}

static void finish_schedule(void *object) { release(((schedule *)object)->ready); }

const schedule *schedule_new(const ready_plan *ready, const int64_t *symbols, const int64_t *sizes,
                             int threads) {
    const plan *p = ready->plan;
    size_t size_count = (size_t)p->size_count, symbol_count = (size_t)ready->symbol_count;
    schedule *s = counted_new_with_room(sizeof *s + (size_t)p->step_count * sizeof *s->steps,
                                        (size_count + symbol_count) * sizeof *sizes, finish_schedule);
    int64_t *numbers = (int64_t *)(s->steps + p->step_count);
    s->ready = retain(ready);
    s->plan = p;
    s->sizes = memcpy(numbers, sizes, size_count * sizeof *sizes);
    if (symbol_count) s->symbols = memcpy(numbers + size_count, symbols, symbol_count * sizeof *symbols);
    s->threads = threads;
    prepare_steps(s);
    return s;
}
