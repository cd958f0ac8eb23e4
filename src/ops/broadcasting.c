/* NumPy's broadcasting: shapes line up at their last axes, and an extent of 1 stretches. */
#include "ops/broadcasting.h"

static bool is_one(expr extent) { return expr_equal(extent, expr_int(1)); }

/* The questions come in the order that leaves the fewest guards on a symbolic size. */
static bool merge_extent(expr *common, expr extent) {
    if (expr_is(*common, 1)) *common = extent;
    if (expr_is(extent, 1) || expr_equal(*common, extent) || is_one(extent)) return true;
    if (!is_one(*common)) return false;
    *common = extent;
    return true;
}

bool merge_extents(extents *common, int rank, const expr *shape) {
    int added = MAX(rank - common->rank, 0);
    common->rank += added;
    for (int i = common->rank - 1; added && i >= 0; i--)
        common->shape[i] = i < added ? expr_int(1) : common->shape[i - added];
    for (int i = 0; i < rank; i++)
        if (!merge_extent(&common->shape[common->rank - rank + i], shape[i])) return false;
    return true;
}

node broadcast_to(builder *b, const char *name, node x, const extents *wanted) {
    type t = type_of(b, x);
    if (type_same(t, (type){t.dtype, t.weak, wanted->rank, wanted->shape})) return x;
    int result_axes[MAX_RANK];
    for (int i = 0; i < t.rank; i++) {
        int axis = result_axes[i] = wanted->rank - t.rank + i;
        if (axis < 0 ||
            !(expr_is(t.shape[i], 1) || expr_equal(t.shape[i], wanted->shape[axis]) || is_one(t.shape[i])))
            fail(LW_ERROR_VALUE, "%s: %s does not broadcast to the shape %s", name, type_text(t),
                 shape_text(wanted->rank, wanted->shape));
    }
    check_extents(name, wanted);
    return build_broadcast(b, x, wanted->rank, wanted->shape, result_axes);
}

/* As in JAX, this is a type error between two operands of one rank, and otherwise a value error. */
static _Noreturn void fail_to_broadcast(builder *b, const char *name, const node *operands, int count) {
    text types = {0};
    for (int i = 0; i < count; i++)
        append(&types, "%s%s",
               i == 0           ? ""
               : i == count - 1 ? " and "
                                : ", ",
               type_text(type_of(b, operands[i])));
    bool alike = count == 2 && type_of(b, operands[0]).rank == type_of(b, operands[1]).rank;
    fail(alike ? LW_ERROR_TYPE : LW_ERROR_VALUE, "%s: the shapes are incompatible for broadcasting: %s", name,
         text_string(&types));
}

extents common_extents(builder *b, const char *name, const node *operands, int count) {
    extents common = extents_of(type_of(b, operands[0]));
    for (int i = 1; i < count; i++) {
        type t = type_of(b, operands[i]);
        if (!merge_extents(&common, t.rank, t.shape)) fail_to_broadcast(b, name, operands, count);
    }
    return common;
}

void unify(builder *b, const char *name, node *operands, int count, element_type to) {
    extents common = common_extents(b, name, operands, count);
    for (int i = 0; i < count; i++) operands[i] = broadcast_to(b, name, convert(b, operands[i], to), &common);
}
