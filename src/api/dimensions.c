/* Solving named dimensions: each name comes from an extent that is linear in it, and the rest is checked. */
#include "api/dimensions.h"

#include <inttypes.h>

static const char *characters_of(value v) { return v.string->characters; }

static uint64_t name_bit(int index) { return (uint64_t)1 << index; }

static const char *name_at(const expr_pool *names, int index) {
    return expr_text(expr_symbol_at(names, index));
}

/* The one name that an extent has beyond those known, if it is linear in that; and otherwise -1. */
static int name_to_solve(formal extent, uint64_t known, int64_t *slope, expr *rest) {
    uint64_t unknown = extent.names & ~known;
    if (__builtin_popcountll(unknown) != 1) return -1;
    int index = __builtin_ctzll(unknown);
    return expr_linear(extent.e, index, slope, rest) ? index : -1;
}

static void check_all_known(const expr_pool *names, uint64_t known) {
    for (int i = 0; i < expr_symbol_count(names); i++)
        if (!(known & name_bit(i)))
            fail(LW_ERROR_VALUE,
                 "jit: cannot solve for the dimension '%s'\n"
                 "Some extent in in_shapes must be linear in it, and have no other name that is unknown.",
                 name_at(names, i));
}

void check_naming(const naming *n) {
    expr_pool *names = expr_pool_new();
    const value *leaves = is_given(n->shapes) ? tree_leaves(n->shapes) : NULL;
    for (int i = 0; leaves && i < leaf_count(n->shapes); i++) {
        if (!is_string(leaves[i]))
            fail(LW_ERROR_TYPE, "jit: in_shapes%s is %s, not a string or None", leaf_path(n->shapes, i),
                 value_summary(leaves[i]));
        parse_shape(names, characters_of(leaves[i]));
    }
    if (is_mapping(n->shapes) || n->shapes.kind == LW_NODE)
        fail(LW_ERROR_TYPE, "jit: in_shapes is %s, not a string or a tuple with an entry for each argument",
             value_summary(n->shapes));
    int named = expr_symbol_count(names);
    for (int i = 0; i < n->constraints->count; i++) {
        const char *written = characters_of(n->constraints->items[i]);
        parse_constraint(names, written);
        if (expr_symbol_count(names) > named)
            fail(LW_ERROR_VALUE, "jit: the constraint '%s' has the name '%s', which in_shapes lacks", written,
                 name_at(names, named));
    }
}

typedef struct solver {
    const call *call;
    const type *types;
    const char **written; /* each leaf's shape, or NULL */
    solution solution;
    expr *values;
    uint64_t known;
    int sources[MOST_NAMES]; /* the leaf that gave each name its value */
} solver;

/* Gives each leaf of an argument, from the leaf `first` on, the string that stands over it. */
static void spread_shapes(const solver *s, const char *name, value argument, int first, value prefix) {
    value_list subtrees = {0}, given = {0};
    mismatch found = tree_match(prefix, argument, &subtrees, &given);
    if (found.path)
        fail(LW_ERROR_VALUE, "jit: in_shapes is not a tree prefix of the arguments\n  %s%s: %s", name,
             found.path, found.difference);
    for (int i = 0, leaf = first; i < subtrees.count; i++)
        for (int k = 0; k < leaf_count(subtrees.items[i]); k++)
            s->written[leaf++] = is_string(given.items[i]) ? characters_of(given.items[i]) : NULL;
}

/* A parameter has its shape however it is passed. */
static void spread_over_arguments(const solver *s, value shapes) {
    const call *c = s->call;
    const branch *keywords = c->positional < c->count ? c->arguments[c->positional].branch : NULL;
    const branch *parameters = c->function->parameters.branch;
    int known = parameters ? parameters->count : 0,
        declared = is_sequence(shapes) ? shapes.branch->count : known;
    if (is_sequence(shapes) && (declared < c->positional || declared > MAX(c->positional, known)))
        fail(LW_ERROR_VALUE, "jit: in_shapes has %d entries, but %s was given %d positional arguments",
             declared, c->function->name, c->positional);
    for (int i = 0; i < c->positional; i++)
        spread_shapes(s, argument_name(c, i), c->arguments[i], c->starts[i],
                      is_sequence(shapes) ? shapes.branch->items[i] : shapes);
    for (int i = 0, first = c->starts[c->positional]; keywords && i < keywords->count; i++) {
        int place = child_position(keywords, i);
        for (int k = 0; k < MIN(known, declared); k++)
            if (tree_same(parameters->items[k], keywords->keys[place], SAME_LEAVES))
                spread_shapes(s, argument_name(c, k), keywords->items[place], first,
                              is_sequence(shapes) ? shapes.branch->items[k] : shapes);
        first += leaf_count(keywords->items[place]);
    }
}

static const char *leaf_line(const solver *s, int leaf) {
    expr shape[MAX_RANK];
    type t = s->types[leaf];
    for (int axis = 0; axis < t.rank; axis++) shape[axis] = expr_int(t.shape[axis].value);
    t.shape = shape;
    return format("\n  %s: %s, declared '%s'", leaf_name(s->call, leaf), type_text(t), s->written[leaf]);
}

static const formal *extents_of_leaf(const solver *s, int leaf) {
    formal_shape shape = parse_shape(s->solution.names, s->written[leaf]);
    int rank = s->types[leaf].rank, spare = rank - shape.extents.count;
    if (spare < 0 || (spare > 0 && shape.ellipsis < 0))
        fail(LW_ERROR_VALUE, "jit: an argument has another number of axes than in_shapes declares%s",
             leaf_line(s, leaf));
    formal *extents = NEW(scratch(), formal, rank);
    for (int i = 0; i < shape.extents.count; i++)
        extents[i < shape.ellipsis ? i : i + spare] = shape.extents.items[i];
    return extents;
}

/* Shows the values of some names, and the arguments that they came from, with `culprit` if it is not -1. */
static _Noreturn void fail_on(const solver *s, const char *fault, uint64_t names, int culprit) {
    text out = {0};
    bool *shown = NEW(scratch(), bool, s->call->leaf_count);
    for (int i = 0; i < MOST_NAMES; i++) {
        if (!(names & s->known & name_bit(i))) continue;
        append(&out, "%s %s = %" PRId64, out.length ? "," : ", with", name_at(s->solution.names, i),
               s->values[i].value);
        shown[s->sources[i]] = true;
    }
    for (int leaf = 0; leaf < s->call->leaf_count; leaf++)
        if (shown[leaf] || leaf == culprit) append(&out, "%s", leaf_line(s, leaf));
    fail(LW_ERROR_VALUE, "jit: %s%s", fault, text_string(&out));
}

static _Noreturn void fail_on_extent(const solver *s, int leaf, int axis, const char *verdict) {
    formal extent = s->solution.extents[leaf][axis];
    fail_on(s,
            format("the sizes are inconsistent: axis %d of %s needs %s == %" PRId64 ", which %s", axis,
                   leaf_name(s->call, leaf), extent.text, s->types[leaf].shape[axis].value, verdict),
            extent.names, leaf);
}

static void solve_extent(solver *s, int leaf, int axis) {
    int64_t slope = 0;
    expr rest;
    int index = name_to_solve(s->solution.extents[leaf][axis], s->known, &slope, &rest);
    if (index < 0) return;
    expr multiple = expr_sub(s->types[leaf].shape[axis], expr_substitute(rest, s->values));
    expr found = expr_floor_div(multiple, expr_int(slope));
    if (!expr_equal(expr_mul(found, expr_int(slope)), multiple) || expr_decide(expr_lt(found, expr_int(0))))
        fail_on_extent(s, leaf, axis, format("no size %s satisfies", name_at(s->solution.names, index)));
    s->values[index] = found;
    s->sources[index] = leaf;
    s->known |= name_bit(index);
}

static void check_extent(solver *s, int leaf, int axis) {
    if (!expr_equal(expr_substitute(s->solution.extents[leaf][axis].e, s->values),
                    s->types[leaf].shape[axis]))
        fail_on_extent(s, leaf, axis, "does not hold");
}

static void visit_extents(solver *s, void (*visit)(solver *s, int leaf, int axis)) {
    for (int leaf = 0; leaf < s->call->leaf_count; leaf++)
        for (int axis = 0; s->solution.extents[leaf] && axis < s->types[leaf].rank; axis++)
            if (s->solution.extents[leaf][axis].text) visit(s, leaf, axis);
}

solution solve_dimensions(const naming *n, const call *c, const bool *is_static, const type *types) {
    const formal **extents = (const formal **)NEW(scratch(), const formal *, c->leaf_count);
    if (!is_given(n->shapes)) return (solution){.extents = extents};
    formal *constraints = NEW(scratch(), formal, n->constraints->count);
    expr *values = NEW(scratch(), expr, MOST_NAMES);
    solver s = {c,
                types,
                (const char **)NEW(scratch(), const char *, c->leaf_count),
                {expr_pool_new(), values, extents, constraints, n->constraints->count},
                .values = values};
    spread_over_arguments(&s, n->shapes);
    for (int leaf = 0; leaf < c->leaf_count; leaf++)
        if (s.written[leaf] && !is_static[leaf]) extents[leaf] = extents_of_leaf(&s, leaf);
    for (int i = 0; i < n->constraints->count; i++)
        constraints[i] = parse_constraint(s.solution.names, characters_of(n->constraints->items[i]));

    for (uint64_t before = ~s.known; before != s.known;) {
        before = s.known;
        visit_extents(&s, solve_extent);
    }
    check_all_known(s.solution.names, s.known);
    visit_extents(&s, check_extent);
    for (int i = 0; i < n->constraints->count; i++)
        if (!expr_decide(expr_substitute(constraints[i].e, values)))
            fail_on(&s, format("the constraint %s does not hold", constraints[i].text), constraints[i].names,
                    -1);
    return s.solution;
}
