/* A statement's pass is the most long reductions on any path to it. One is repeated if a few instructions
 * make it from arrays that are in memory anyway. */
#include "compile/recompute.h"

#include "compile/elements.h"

enum { LONG_REDUCTION = 32, MOST_INSTRUCTIONS = 4, MOST_LOADS = 2 };

typedef struct recipe {
    int instructions; /* 0 if there is no recipe */
    int load_count, loads[MOST_LOADS];
} recipe;

typedef struct note {
    int pass, ready; /* in which it is computed, and from which it can be read */
    bool stored;     /* it is in memory even if nothing is repeated */
    bool is_output;
    recipe recipe;
    int place;           /* in the new list */
    int copy, copy_pass; /* the latest */
} note;

typedef struct rewriter {
    const statement *old;
    note *notes;
    statements *all;
} rewriter;

static bool ends_pass(const statement *s) {
    bool is_long = s->product;
    for (int axis = s->rank; axis < s->depth; axis++)
        is_long |= !expr_is_constant(s->extents[axis]) || s->extents[axis].value >= LONG_REDUCTION;
    return is_long;
}

static void find_passes(const statements *all, note *notes) {
    for (int i = 0; i < all->list.count; i++) {
        const statement *s = &all->list.items[i];
        for (int k = 0; k < s->operand_count; k++)
            notes[i].pass = MAX(notes[i].pass, notes[s->operands[k].source].ready);
        notes[i].ready = notes[i].pass + ends_pass(s);
        notes[i].stored = !is_computed(s);
        for (int k = 0; k < s->operand_count; k++) {
            note *source = &notes[s->operands[k].source];
            source->stored |= source->ready < notes[i].pass;
        }
    }
    for (int i = 0; i < all->output_count; i++)
        if (all->outputs[i] != NO_STATEMENT)
            notes[all->outputs[i]].stored = notes[all->outputs[i]].is_output = true;
}

/* Only then would a copy share the reader's loops, and make each element once. */
static bool takes_recipe(const rewriter *r, const statement *reader, const access *a) {
    const statement *source = &r->old[a->source];
    if (!r->notes[a->source].recipe.instructions || reader->product || reader->cut ||
        source->rank != reader->depth)
        return false;
    for (int axis = 0; axis < reader->depth; axis++)
        if (followed_axis(source, a, axis) == NO_AXIS) return false;
    return true;
}

static bool add_load(recipe *made, int source) {
    for (int i = 0; i < made->load_count; i++)
        if (made->loads[i] == source) return true;
    if (made->load_count == MOST_LOADS) return false;
    made->loads[made->load_count++] = source;
    return true;
}

static bool is_broadcast(const statement *reader, const access *a) {
    for (int axis = 0; axis < reader->depth; axis++)
        if (a->walks[axis].axis == NO_AXIS) return true;
    return false;
}

static bool add_operand(const rewriter *r, recipe *made, const statement *s, const access *a) {
    const note *source = &r->notes[a->source];
    if (is_broadcast(s, a)) return true;
    if (!takes_recipe(r, s, a)) return source->stored && add_load(made, a->source);
    made->instructions += source->recipe.instructions;
    for (int i = 0; i < source->recipe.load_count; i++)
        if (!add_load(made, source->recipe.loads[i])) return false;
    return true;
}

static recipe recipe_for(const rewriter *r, int index) {
    const statement *s = &r->old[index];
    bool slow = s->op == OP_div || s->op == OP_rem || s->op == OP_sqrt;
    if (s->kind != STATEMENT_POINTWISE || !s->rank || slow || r->notes[index].is_output) return (recipe){0};
    recipe made = {.instructions = element_cost(s)};
    for (int k = 0; k < s->operand_count; k++)
        if (!add_operand(r, &made, s, &s->operands[k])) return (recipe){0};
    return made.instructions <= MOST_INSTRUCTIONS ? made : (recipe){0};
}

static int copy_for_pass(rewriter *r, int index, int pass);

/* Adds a statement as it is in some pass. Later planning changes extents and walks in place. */
static int add_in_pass(rewriter *r, int index, int pass) {
    statement s = r->old[index];
    s.extents = COPY(scratch(), s.extents, s.depth);
    s.operands = COPY(scratch(), s.operands, s.operand_count);
    for (int k = 0; k < s.operand_count; k++) {
        access *a = &s.operands[k];
        bool repeats = r->notes[a->source].ready < pass && takes_recipe(r, &s, a);
        a->source = repeats ? copy_for_pass(r, a->source, pass) : r->notes[a->source].place;
        a->walks = COPY(scratch(), a->walks, s.depth);
    }
    PUSH(scratch(), &r->all->list, s);
    return r->all->list.count - 1;
}

/* It recurses no deeper than a recipe is long. */
static int copy_for_pass(rewriter *r, int index, int pass) {
    note *own = &r->notes[index];
    if (own->copy_pass == pass) return own->copy;
    own->copy = add_in_pass(r, index, pass);
    own->copy_pass = pass;
    r->all->list.items[own->copy].repeated = r->all->list.items[own->place].repeated = true;
    return own->copy;
}

void recompute_cheap_work(statements *all) {
    int count = all->list.count;
    statements made = {.output_count = all->output_count, .outputs = all->outputs};
    rewriter r = {all->list.items, NEW(scratch(), note, count), &made};
    find_passes(all, r.notes);
    bool any = false;
    for (int i = 0; i < count; i++) any |= r.notes[i].pass > 0;
    if (!any) return;
    for (int i = 0; i < count; i++) {
        r.notes[i].recipe = recipe_for(&r, i);
        r.notes[i].place = add_in_pass(&r, i, r.notes[i].pass);
    }
    for (int i = 0; i < made.output_count; i++)
        if (made.outputs[i] != NO_STATEMENT) made.outputs[i] = r.notes[made.outputs[i]].place;
    drop_unread(&made);
    *all = made;
}
