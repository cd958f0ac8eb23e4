/* Reading and updating a window whose position is data. */
#include "compile/blocks.h"

/* With up to this many positions to choose from, selects are cheaper than memory: where the position differs
 * between lanes, and where it does not. */
enum { FEW_VARYING = 8, FEW_UNIFORM = 2 };

typedef struct window {
    place whole;
    place part;                /* of the window's shape */
    kvalue starts[MAX_RANK];   /* clamped */
    int64_t choices[MAX_RANK]; /* for each start that is not known; else 1 */
    bool varies;
} window;

static window locate(workshop *w, const occasion *o, place size) {
    kbuilder *b = w->builder;
    window at = {o->operands[0], .part = size};
    for (int axis = 0; axis < at.whole.rank; axis++) {
        kvalue start = *elements_of(w, o->operands[o->lone->operand_count - at.whole.rank + axis]);
        kvalue last = k_sub(b, extent_of(w, at.whole, axis), extent_of(w, size, axis));
        scalar known = 1;
        k_is_constant(b, last, &known);
        if (at.whole.shape[axis] > INT32_MAX || is_uniform(w, start)) start = k_cast(b, start, LW_I64);
        kvalue zero = k_int(b, k_dtype(b, start), 0);
        start = known ? k_min(b, k_max(b, start, zero), k_cast(b, last, k_dtype(b, start))) : zero;
        at.starts[axis] = start;
        at.choices[axis] = k_is_constant(b, start, NULL) ? 1 : (int64_t)known + 1;
        at.varies |= !is_uniform(w, start);
    }
    return at;
}

static bool suits_selects(const window *at) {
    return at->whole.at.kind == CURSOR_VALUES &&
           box_size(at->choices, at->whole.rank) <= (at->varies ? FEW_VARYING : FEW_UNIFORM);
}

/* The window at one of its choices, and the condition under which it is there. */
static place candidate(workshop *w, const window *at, const int64_t *choice, kvalue *condition) {
    kbuilder *b = w->builder;
    place view = at->whole;
    *condition = k_int(b, LW_BOOL, 1);
    for (int axis = 0; axis < view.rank; axis++) {
        kvalue start = at->starts[axis];
        if (at->choices[axis] > 1) {
            start = k_int(b, k_dtype(b, start), choice[axis]);
            *condition = k_and(b, *condition, k_eq(b, at->starts[axis], start));
        }
        cursor_step(b, &view.at, axis, k_cast(b, start, LW_I64));
    }
    view.shape = at->part.shape, view.length = at->part.length;
    return view;
}

static kvalue *slice_by_selects(workshop *w, const window *at) {
    int64_t choice[MAX_RANK] = {0};
    kvalue *result = NULL, condition = NO_VALUE;
    do {
        place view = candidate(w, at, choice, &condition);
        kvalue *values = elements_of(w, view);
        for (int64_t i = 0; result && i < place_size(view); i++)
            values[i] = k_select(w->builder, condition, values[i], result[i]);
        result = values;
    } while (next_position(choice, at->choices, at->whole.rank));
    return result;
}

/* `at` is over values of its own, which this changes. */
static void update_by_selects(workshop *w, const window *at, const kvalue *update, bool adds) {
    kbuilder *b = w->builder;
    int64_t choice[MAX_RANK] = {0};
    const kvalue *before = elements_of(w, at->whole);
    do {
        kvalue condition = NO_VALUE;
        place view = candidate(w, at, choice, &condition);
        int64_t position[MAX_RANK] = {0};
        for (int64_t i = 0; i < place_size(view); i++, next_position(position, view.shape, view.rank)) {
            int64_t index = view.at.offset;
            for (int axis = 0; axis < view.rank; axis++) index += position[axis] * view.at.strides[axis];
            kvalue *element = &view.at.values[index];
            *element =
                k_select(b, condition, adds ? k_add(b, before[index], update[i]) : update[i], *element);
        }
    } while (next_position(choice, at->choices, at->whole.rank));
}

/* Lanes index with int32 where that is enough, since twice as many fit in a vector. */
static place view_of(workshop *w, const window *at) {
    kbuilder *b = w->builder;
    place view = at->whole;
    bool narrow = view.at.kind == CURSOR_PORT ? !view.at.late_strides && view.at.base == NO_VALUE &&
                                                    view.at.offset + place_size(view) <= INT32_MAX
                                              : k_instruction(b, view.at.array).immediate <= INT32_MAX;
    lw_dtype dtype = narrow ? LW_I32 : LW_I64;
    for (int axis = 0; axis < view.rank; axis++) {
        if (is_uniform(w, at->starts[axis])) {
            cursor_step(b, &view.at, axis, k_cast(b, at->starts[axis], LW_I64));
            continue;
        }
        kvalue stride = k_cast(b, cursor_stride(b, &view.at, axis), dtype);
        kvalue distance = k_mul(b, k_cast(b, at->starts[axis], dtype), stride);
        view.at.spread = view.at.spread == NO_VALUE ? distance : k_add(b, view.at.spread, distance);
    }
    view.shape = at->part.shape, view.length = at->part.length;
    return view;
}

/* A slice stays a view only of what cannot change while it lasts. */
static place emit_slice(workshop *w, const occasion *o) {
    window at = locate(w, o, place_of_values(o->lone->type, NULL));
    if (suits_selects(&at)) return place_of_values(o->lone->type, slice_by_selects(w, &at));
    at.whole = addressable(w, at.whole);
    place view = borrowed(view_of(w, &at));
    return view.at.kind == CURSOR_PORT && is_contiguous(view) ? view : copied(w, view);
}

static place emit_update(workshop *w, const occasion *o) {
    bool adds = o->lone->op == OP_dynamic_add;
    window at = locate(w, o, o->operands[1]);
    if (suits_selects(&at)) {
        at.whole = copied(w, at.whole);
        update_by_selects(w, &at, elements_of(w, o->operands[1]), adds);
    } else {
        at.whole = writable(w, at.whole);
        move_to(w, view_of(w, &at), o->operands[1], adds);
    }
    return at.whole;
}

void emit_window(workshop *w, const occasion *o) {
    o->results[0] = o->lone->op == OP_dynamic_slice ? emit_slice(w, o) : emit_update(w, o);
}
