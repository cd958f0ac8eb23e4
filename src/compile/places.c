/* Making places, and moving elements between them. */
#include "compile/places.h"

int64_t place_size(place p) { return box_size(p.shape, p.rank); }

/* Another place of the same shape. */
static place row_major(cursor start, place like) {
    start.strides = NEW(scratch(), int64_t, like.rank);
    start.late_strides = NULL;
    for (int64_t axis = like.rank - 1, stride = 1; axis >= 0; stride *= like.shape[axis--])
        start.strides[axis] = stride;
    return (place){start, like.rank, like.shape, like.length, false, NO_VALUE};
}

place place_over(cursor start, type t) {
    int64_t *shape = NEW(scratch(), int64_t, t.rank);
    expr length = t.rank ? t.shape[0] : expr_int(1);
    if (expr_decide(expr_le(length, expr_int(MOST_VALUES)))) length = expr_int(expr_fix(length));
    for (int axis = 0; axis < t.rank; axis++) shape[axis] = axis ? expr_fix(t.shape[axis]) : room_for(length);
    return row_major(start, (place){.rank = t.rank, .shape = shape, .length = length});
}

int64_t room_of(type t) { return place_size(place_of_values(t, NULL)); }

static expr true_size(place p) {
    return p.rank ? expr_mul(p.length, expr_int(box_size(p.shape + 1, p.rank - 1))) : expr_int(1);
}

kvalue extent_of(workshop *w, place p, int axis) {
    return size_value(&w->outside, axis ? expr_int(p.shape[axis]) : p.length);
}

static cursor over_values(lw_dtype dtype, kvalue *values) {
    cursor start = cursor_new(CURSOR_VALUES, dtype, 0);
    start.values = values;
    return start;
}

place place_of_values(type t, kvalue *values) { return place_over(over_values(t.dtype, values), t); }

static cursor over_port(workshop *w, binding buffer, lw_dtype dtype, port_role role, expr stride) {
    cursor start = cursor_new(CURSOR_PORT, dtype, 0);
    start.port = add_port(&w->outside, dtype, role, stride);
    PUSH(scratch(), &w->bindings, buffer);
    PUSH(scratch(), &w->varies, !expr_is(stride, 0));
    return start;
}

static cursor over_constant(workshop *w, lw_dtype dtype, const void *elements, int64_t count) {
    binding buffer = {BINDING_CONSTANT, .data = elements, .bytes = (size_t)(count * dtype_size(dtype))};
    return over_port(w, buffer, dtype, PORT_IN, expr_int(0));
}

place place_of_constant(workshop *w, type t, const void *elements) {
    return place_over(over_constant(w, t.dtype, elements, expr_fix(type_size(t))), t);
}

static place array_like(workshop *w, place p) {
    place made = row_major(cursor_new(CURSOR_ARRAY, p.at.dtype, 0), p);
    made.at.array = k_array(w->builder, p.at.dtype, place_size(p));
    made.owned = true;
    return made;
}

place new_array(workshop *w, type t) { return array_like(w, place_of_values(t, NULL)); }

place place_in_buffer(workshop *w, binding buffer, port_role role, type whole, int axis) {
    type sample = axis == NO_AXIS ? whole : type_without_axis(whole, axis);
    if (!room_of(sample)) return place_of_values(sample, NULL);
    place p = place_over(cursor_new(CURSOR_PORT, whole.dtype, 0), sample);
    expr stride =
        axis ? expr_int(axis == NO_AXIS ? 0 : box_size(p.shape + axis, p.rank - axis)) : true_size(p);
    p.at.port = over_port(w, buffer, whole.dtype, role, stride).port;
    if (axis <= 0) return p;
    p.at.late_strides = NEW(scratch(), kvalue, p.rank);
    for (int i = 0; i < p.rank; i++) {
        p.at.late_strides[i] = NO_VALUE;
        if (i >= axis) continue;
        p.at.late_strides[i] =
            size_value(&w->outside, expr_mul(expr_int(p.at.strides[i]), whole.shape[axis]));
        p.at.strides[i] = 0;
    }
    return p;
}

bool is_contiguous(place p) {
    for (int64_t axis = p.rank - 1, stride = 1; axis >= 0; stride *= p.shape[axis--])
        if (p.shape[axis] > 1 && p.at.strides[axis] != stride) return false;
    return p.at.spread == NO_VALUE;
}

bool is_in_lanes_port(const workshop *w, place p) {
    return p.at.kind == CURSOR_PORT && w->varies.items[p.at.port];
}

bool same_storage(place a, place b) {
    if (a.at.kind != b.at.kind || a.at.kind == CURSOR_VALUES) return false;
    return a.at.kind == CURSOR_ARRAY ? a.at.array == b.at.array : a.at.port == b.at.port;
}

bool same_place(place a, place b) {
    return same_storage(a, b) && a.at.base == b.at.base && a.at.offset == b.at.offset && is_contiguous(a) &&
           is_contiguous(b) && place_size(a) == place_size(b);
}

place borrowed(place p) {
    p.owned = false;
    p.guard = NO_VALUE;
    return p;
}

place row_of(workshop *w, place p, kvalue row) {
    if (place_size(p)) cursor_step(w->builder, &p.at, 0, row);
    p.rank--, p.shape++, p.at.strides++;
    p.length = expr_int(p.rank ? p.shape[0] : 1);
    if (p.at.late_strides) p.at.late_strides++;
    return borrowed(p);
}

/* Whether its elements are best moved by transposing. */
static bool is_run_in_port(const workshop *w, place p) {
    return is_in_lanes_port(w, p) && is_contiguous(p) && place_size(p) > 1;
}

static place filled(workshop *w, place p) {
    place made = array_like(w, p);
    emit_run(w->builder, p.at, made.at, size_value(&w->outside, true_size(p)));
    return made;
}

kvalue *elements_of(workshop *w, place p) {
    if (is_run_in_port(w, p)) p = filled(w, p);
    int64_t size = place_size(p), position[MAX_RANK] = {0};
    kvalue *values = NEW(scratch(), kvalue, size);
    for (int64_t i = 0; i < size; i++, next_position(position, p.shape, p.rank))
        values[i] = cursor_read(w->builder, &p.at, position, p.rank);
    return values;
}

static bool is_whole_array(const workshop *w, place p) {
    if (p.at.kind != CURSOR_ARRAY || p.at.base != NO_VALUE || !is_contiguous(p)) return false;
    instruction array = k_instruction(w->builder, p.at.array);
    return array.dtype == p.at.dtype && !p.at.offset &&
           (!expr_is_constant(p.length) || (int64_t)array.immediate == place_size(p));
}

static place copied_to_array(workshop *w, place p) {
    if (is_run_in_port(w, p)) return filled(w, p);
    place made = array_like(w, p);
    move_to(w, made, p, false);
    return made;
}

place copied(workshop *w, place p) {
    if (p.at.kind != CURSOR_VALUES && place_size(p) > MOST_VALUES) return copied_to_array(w, p);
    return row_major(over_values(p.at.dtype, elements_of(w, p)), p);
}

/* Axes of one element come and go without a copy. */
static bool keeps_strides(place from, place *to) {
    if (from.at.late_strides) to->at.late_strides = NEW(scratch(), kvalue, to->rank);
    for (int axis = 0, old = 0; axis < to->rank; axis++) {
        if (from.at.late_strides) to->at.late_strides[axis] = NO_VALUE;
        if (to->shape[axis] == 1) continue;
        while (old < from.rank && from.shape[old] == 1) old++;
        if (old == from.rank || from.shape[old] != to->shape[axis]) return false;
        if (from.at.late_strides) to->at.late_strides[axis] = from.at.late_strides[old];
        to->at.strides[axis] = from.at.strides[old++];
    }
    return true;
}

place reshaped(workshop *w, place p, type t) {
    place made = place_over(p.at, t);
    if (!is_contiguous(p) && !keeps_strides(p, &made)) return reshaped(w, copied(w, p), t);
    made.owned = p.owned;
    made.guard = p.guard;
    return made;
}

/* Constants need no copy in each lane. */
place addressable(workshop *w, place p) {
    int64_t size = place_size(p);
    if (p.at.kind != CURSOR_VALUES || !size) return p;
    const kvalue *values = elements_of(w, p);
    void *elements = NEW(scratch(), scalar, size);
    for (int64_t i = 0; i < size; i++) {
        scalar element = 0;
        if (!k_is_constant(w->builder, values[i], &element)) return copied_to_array(w, p);
        scalar_store(p.at.dtype, elements, i, element);
    }
    return row_major(over_constant(w, p.at.dtype, elements, size), p);
}

place staged(workshop *w, place p) {
    if (is_run_in_port(w, p)) return filled(w, p);
    return is_contiguous(p) && !is_in_lanes_port(w, p) ? p : copied(w, p);
}

place writable(workshop *w, place p) {
    bool fits = p.at.kind == CURSOR_PORT || is_whole_array(w, p);
    return p.owned && fits ? p : copied_to_array(w, p);
}

void move_to(workshop *w, place destination, place source, bool adds) {
    if (!place_size(source)) return;
    if (is_run_in_port(w, destination)) {
        if (!is_whole_array(w, source)) source = copied_to_array(w, source);
        emit_run(w->builder, source.at, destination.at, size_value(&w->outside, true_size(source)));
        return;
    }
    if (is_run_in_port(w, source)) source = filled(w, source);
    transfer t = transfer_new(source.at, destination.at, source.rank);
    for (int axis = 0; axis < t.rank; axis++) set_span(w->builder, &t, axis, extent_of(w, source, axis));
    if (source.at.kind == CURSOR_VALUES) t.loopable = 0;
    t.adds = adds;
    t.mask = destination.guard;
    emit_transfer(w->builder, t);
}
