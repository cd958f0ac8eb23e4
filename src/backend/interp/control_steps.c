/* The steps that jump, and polling. */
#include "backend/interp/steps.h"

bool spend_work(machine *m, int64_t work) {
    if ((m->fuel -= work) >= 0) return true;
    if (m->call->poll && m->call->poll(m->call->poll_context)) return false;
    m->fuel = WORK_BETWEEN_POLLS;
    return true;
}

/* The operand is the count. */
const step *begin_loop(const step *s, machine *m) {
    m->cells[s->result].number = 0;
    return operand_cell(s, m, 0).number > 0 ? s + 1 : s + s->detail;
}

/* The operands are the counter and the count. */
const step *end_loop(const step *s, machine *m) {
    if (++m->cells[s->operands[0]].number >= operand_cell(s, m, 1).number) return s + 1;
    return spend_work(m, step_work(m, 1 - s->detail)) ? s + s->detail : NULL;
}

const step *begin_sweep(const step *s, machine *m) {
    m->count = operand_cell(s, m, 0).number;
    m->padded = round_up(m->count, STEP_LANES);
    return s + 1;
}

const step *jump_unless(const step *s, machine *m) {
    return operand_cell(s, m, 0).bits ? s + 1 : s + s->detail;
}

const step *jump_unless_any(const step *s, machine *m) {
    return any_set(operand_cell(s, m, 0).address, m->count) ? s + 1 : s + s->detail;
}

const step *end_program(const step *s, machine *m) {
    (void)s, (void)m;
    return NULL;
}
