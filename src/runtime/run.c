/* The ordinary run. Its outputs and its working memory are allocated before the first step. */
#include "runtime/run.h"

#include "backend/lapack.h"
#include "base/settings.h"
#include "runtime/buffer.h"

enum { SMALL_MEMORY = 8 << 10 }; /* a run that needs no more than this takes it from the stack */

static array *make_output(const schedule *s, int index, array *const *inputs, array *const *earlier) {
    const plan_output *out = &s->plan->outputs[index];
    const plan_buffer *home = shared_buffer(s->plan, index);
    const int64_t *shape = s->sizes + out->shape;
    if (!home) return array_new_among(s->plan->output_count, out->dtype, out->weak, out->rank, shape);
    const array *same =
        home->origin == BUFFER_INPUT ? array_owned(inputs[home->index]) : earlier[home->index];
    return array_over(same, out->dtype, out->weak, out->rank, shape);
}

/* Each worker needs scratch of its own, so where memory is short this trades the schedule for one with fewer.
 */
static char *working_memory(const schedule **chosen) {
    for (const schedule *s = *chosen;; s = schedule_new(s->ready, s->symbols, s->sizes, s->threads / 2)) {
        const buffer *found = buffer_try_new(s->bytes);
        *chosen = s;
        if (found) return found->data;
        if (s->threads == 1)
            fail(LW_ERROR_MEMORY, "out of memory: could not allocate %zu bytes for intermediate results",
                 s->bytes);
    }
}

static void find_lapack(const plan *p) {
    for (int i = 0; i < p->step_count; i++)
        if (p->steps[i].kind == STEP_LINALG) lapack_prepare(&p->steps[i].linalg.call);
}

void schedule_run(const schedule *s, const callbacks *user, array *const *inputs, array **outputs) {
    if (chosen_backend() == LW_BACKEND_NATIVE) schedule_compile(s);
    if (s->has_linalg) find_lapack(s->plan);
    int input_count = s->ready->input_count;
    void **data = NEW_UNSET(scratch(), void *, (size_t)input_count + (size_t)s->plan->output_count);
    for (int i = 0; i < input_count; i++) data[i] = inputs[i]->data;
    for (int i = 0; i < s->plan->output_count; i++) {
        outputs[i] = make_output(s, i, inputs, outputs);
        data[input_count + i] = outputs[i]->data;
    }
    _Alignas(SCRATCH_ALIGNMENT) char small[SMALL_MEMORY];
    char *memory = s->bytes <= sizeof small ? small : working_memory(&s);
    watch over = {0};
    schedule_run_in(s, user, (const void *const *)data, data + input_count, memory, &over);
    watch_end(&over);
    executables_report();
}
