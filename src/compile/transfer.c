/* Transfers, as loops around short unrolled runs. */
#include "compile/transfer.h"

enum { SHORT_RUN = 8 };

transfer transfer_new(cursor from, cursor to, int rank) {
    return (transfer){from, to, rank, .loopable = ~(axis_set)0, .mask = NO_VALUE};
}

/* The part of a transfer that covers `span` indices of one axis, from `first` on. */
static transfer part_of(kbuilder *b, transfer t, int axis, kvalue first, int64_t span) {
    cursor_step(b, &t.from, axis, first);
    cursor_step(b, &t.to, axis, first);
    t.spans[axis] = span;
    t.loopable &= ~AXIS(axis);
    return t;
}

static void move_element(kbuilder *b, const transfer *t, const int64_t *position) {
    kvalue v = cursor_read(b, &t->from, position, t->rank), old = k_zero(b, t->to.dtype);
    if (t->to.kind == CURSOR_ARRAY && (t->adds || t->mask != NO_VALUE)) {
        old = cursor_read(b, &t->to, position, t->rank);
        if (t->adds) v = k_add(b, old, v);
    }
    cursor_write(b, &t->to, position, t->rank, t->mask == NO_VALUE ? v : k_select(b, t->mask, v, old));
}

void set_span(kbuilder *b, transfer *t, int axis, kvalue span) {
    scalar known = 0;
    t->spans[axis] = k_is_constant(b, span, &known) ? (int64_t)known : LATE;
    t->late_spans[axis] = span;
}

void emit_run(kbuilder *b, cursor from, cursor to, kvalue length) {
    if (from.kind == CURSOR_PORT)
        k_fill(b, to.array, from.port, cursor_index(b, &from, NULL, 0), length);
    else
        k_drain(b, from.array, to.port, cursor_index(b, &to, NULL, 0), length);
}

void emit_transfer(kbuilder *b, transfer t) {
    for (int axis = 0; axis < t.rank; axis++) {
        if (t.spans[axis] != LATE) continue;
        kvalue loop = k_loop(b, t.late_spans[axis]);
        emit_transfer(b, part_of(b, t, axis, loop, 1));
        k_end(b, loop);
        return;
    }
    int64_t size = box_size(t.spans, t.rank), position[MAX_RANK] = {0};
    if (!size) return;
    for (int axis = 0; axis < t.rank && size > SHORT_RUN; axis++) {
        if (!(t.loopable & AXIS(axis)) || t.spans[axis] == 1) continue;
        int64_t block = MAX(1, SHORT_RUN / 2 / (size / t.spans[axis])), rest = t.spans[axis] % block;
        kvalue loop = k_loop(b, k_int(b, LW_I64, t.spans[axis] / block));
        emit_transfer(b, part_of(b, t, axis, k_mul(b, loop, k_int(b, LW_I64, block)), block));
        k_end(b, loop);
        if (rest) emit_transfer(b, part_of(b, t, axis, k_int(b, LW_I64, t.spans[axis] - rest), rest));
        return;
    }
    do move_element(b, &t, position);
    while (next_position(position, t.spans, t.rank));
}
