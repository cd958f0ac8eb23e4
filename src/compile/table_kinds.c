/* Finding the like parts of a graph: each pass falls into entries, whose recipes are hashed into kinds. */
#include "base/sets.h"
#include "base/table.h"
#include "compile/parts.h"
#include "compile/table_survey.h"

/* The company that an entry needs. A table passes through memory, which costs nothing where its arrays are
 * there anyway; but ordinary fusion would keep in registers what the rest of the graph makes or reads. */
enum {
    ALWAYS = 0,
    MANY = 16,
    VERY_MANY = 64,
    NEVER = INT32_MAX,
    LARGEST_TINY = 16,       /* elements, which unroll */
    MOST_READERS_JOINED = 64 /* an array with more is shared by the entries, and does not make them one */
};

typedef struct sorting {
    const survey *survey;
    int pass;
    int *parents, *joined_in; /* by node: its set in the latest pass that met it, and that pass */
    int *groups;              /* by the node that names a set */
    int *steps, *step_of; /* by node: its step in the latest recipe that has it, and that recipe's number */
    int recipes;
    LIST(recipe_step) recipe;
    node_list leaves, roots;
    kind_list kinds;
    table index; /* of the kinds */
} sorting;

static source operand_source(const survey *s, node reader, node operand) {
    source read = source_of(s, operand);
    read.is_scalar |= s->of[reader].role == ROLE_SCALAR;
    return read;
}

/* Entries */

/* Whatever reads one leaf had best do so in one entry, which may then overwrite it. */
static bool joins_its_readers(const survey *s, node reader, source read) {
    const node_data *leaf = surveyed_node(s, read.holder);
    int readers = s->of[read.holder].readers;
    if (primitives[leaf->op].family == FAMILY_SOURCE && leaf->op != OP_input) return false;
    if (s->of[reader].role == ROLE_SCALAR) return !leaf->type.rank && readers < SEVERAL;
    return !read.is_scalar && readers <= MOST_READERS_JOINED;
}

static void enter(const sorting *t, node n) {
    if (t->joined_in[n] != t->pass) t->parents[n] = n;
    t->joined_in[n] = t->pass;
}

static void join(const sorting *t, node reader, node operand) {
    source read = operand_source(t->survey, reader, operand);
    if (!is_fused(t->survey, reader, read, t->pass) && !joins_its_readers(t->survey, reader, read)) return;
    enter(t, read.holder);
    sets_join(t->parents, reader, read.holder);
}

static node home_in_pass(const sorting *t, node n) {
    return t->survey->of[n].stored == t->pass ? t->survey->of[n].home : NO_NODE;
}

typedef LIST(node_list) group_list;

static group_list connect_members(const sorting *t, node_list members) {
    for (int i = 0; i < members.count; i++) {
        node at = members.items[i];
        const node_data *n = surveyed_node(t->survey, at);
        enter(t, at);
        for (int k = 0; k < n->operand_count; k++) join(t, at, n->operands[k]);
        if (home_in_pass(t, at) != NO_NODE) join(t, at, home_in_pass(t, at));
    }
    group_list found = {0};
    for (int i = 0; i < members.count; i++) t->groups[sets_find(t->parents, members.items[i])] = -1;
    for (int i = 0; i < members.count; i++) {
        int *group = &t->groups[sets_find(t->parents, members.items[i])];
        if (*group < 0) {
            *group = found.count;
            PUSH(scratch(), &found, (node_list){0});
        }
        PUSH(scratch(), &found.items[*group], members.items[i]);
    }
    return found;
}

/* Recipes */

static int add_recipe_step(sorting *t, node n, recipe_step step) {
    PUSH(scratch(), &t->recipe, step);
    if (n != NO_NODE) t->step_of[n] = t->recipes, t->steps[n] = t->recipe.count - 1;
    return t->recipe.count - 1;
}

/* Each use of a scalar is a leaf of its own, since two numbers may be equal in one entry by chance. */
static int step_for(sorting *t, node reader, node operand) {
    source read = operand_source(t->survey, reader, operand);
    if (is_fused(t->survey, reader, read, t->pass)) return t->steps[read.holder];
    if (!read.is_scalar && t->step_of[read.holder] == t->recipes) return t->steps[read.holder];
    PUSH(scratch(), &t->leaves, read.holder);
    const node_data *n = surveyed_node(t->survey, read.holder);
    spread over;
    bool is_held = is_spread(t->survey->graph, n, &over) && !expr_is(over.hold, 1);
    recipe_step leaf = {OP_input, n->type.dtype, .is_scalar = read.is_scalar || is_held};
    return add_recipe_step(t, read.is_scalar ? NO_NODE : read.holder, leaf);
}

/* An entry reads what it writes over, if only so that it comes after the other readers. */
static void write_recipe(sorting *t, node_list members) {
    t->recipes++;
    t->recipe.count = t->leaves.count = t->roots.count = 0;
    for (int i = 0; i < members.count; i++) {
        node at = members.items[i];
        const node_data *n = surveyed_node(t->survey, at);
        recipe_step step = {n->op, n->type.dtype, .is_root = t->survey->of[at].stored == t->pass};
        for (int k = 0; k < n->operand_count; k++) step.operands[k] = step_for(t, at, n->operands[k]);
        if (home_in_pass(t, at) != NO_NODE) step_for(t, at, home_in_pass(t, at));
        if (step.is_root) PUSH(scratch(), &t->roots, at);
        add_recipe_step(t, at, step);
    }
}

static bool is_in_memory(const survey *s, node holder) {
    const node_data *n = surveyed_node(s, holder);
    return n->op == OP_input || n->op == OP_constant || n->op == OP_result || is_lone(n);
}

static int company_for_leaf(const survey *s, node leaf) {
    const node_data *n = surveyed_node(s, leaf);
    expr offset;
    if (is_in_memory(s, leaf)) return FEW;
    if (is_spread(s->graph, n, &(spread){0})) return VERY_MANY;
    if (n->op == OP_broadcast || n->op == OP_iota) return NEVER;
    if (n->op != OP_slice && n->op != OP_transpose) return MANY;
    bool is_view = is_in_memory(s, s->of[n->operands[0]].holder);
    if (n->op == OP_transpose) return is_view ? NEVER : MANY;
    return !is_contiguous_slice(s->graph, n, &offset) ? NEVER : is_view ? FEW : MANY;
}

static int company_for_arrays(const sorting *t, expr length) {
    const survey *s = t->survey;
    int company = expr_is_constant(length) && length.value <= LARGEST_TINY ? SEVERAL : FEW;
    for (int i = 0, leaf = 0; i < t->recipe.count; i++) {
        if (t->recipe.items[i].op != OP_input) continue;
        node at = t->leaves.items[leaf++];
        if (!t->recipe.items[i].is_scalar || is_spread(s->graph, surveyed_node(s, at), &(spread){0}))
            company = MAX(company, company_for_leaf(s, at));
    }
    bool feeds_rest = false;
    for (int i = 0; i < t->roots.count; i++) {
        const surveyed *root = &s->of[t->roots.items[i]];
        if (root->home != NO_NODE) return ALWAYS;
        feeds_rest |= root->feeds_rest && !root->is_output;
    }
    return !feeds_rest ? company : company >= MANY ? NEVER : VERY_MANY;
}

static kind *kind_for_recipe(sorting *t, bool is_packed) {
    size_t bytes = (size_t)t->recipe.count * sizeof *t->recipe.items;
    uint64_t hash = hash_bytes(hash_mix((uint64_t)t->pass, is_packed), t->recipe.items, bytes);
    TABLE_EACH (i, &t->index, hash) {
        kind *known = &t->kinds.items[i];
        if (known->pass == t->pass && known->is_packed == is_packed && known->step_count == t->recipe.count &&
            memcmp(known->steps, t->recipe.items, bytes) == 0)
            return known;
    }
    table_add(scratch(), &t->index, hash, t->kinds.count);
    PUSH(scratch(), &t->kinds,
         (kind){t->pass, t->recipe.count, t->leaves.count, t->roots.count,
                COPY(scratch(), t->recipe.items, t->recipe.count), is_packed, .company = NEVER});
    return &t->kinds.items[t->kinds.count - 1];
}

static void sort_entry(sorting *t, node_list members) {
    const survey *s = t->survey;
    role first = s->of[members.items[0]].role;
    const node_data *n = surveyed_node(s, members.items[0]);
    expr length = type_size(first == ROLE_REDUCTION ? surveyed_node(s, n->operands[0])->type : n->type);
    write_recipe(t, members);
    int company = first == ROLE_SCALAR ? SEVERAL : company_for_arrays(t, length);
    if (company == NEVER) return;
    kind *own = kind_for_recipe(t, first == ROLE_SCALAR);
    own->company = MIN(own->company, company);
    PUSH(scratch(), &own->entries,
         (entry){COPY(scratch(), t->leaves.items, t->leaves.count),
                 COPY(scratch(), t->roots.items, t->roots.count), length});
}

/* Choosing */

/* Scalars alone are quicker as scalar code, unless they are very many. */
static kind_list choose_kinds(const sorting *t) {
    int(*alike)[2] = arena_allocate(scratch(), (size_t)t->survey->pass_count + 1, sizeof *alike);
    const kind *kinds = t->kinds.items;
    for (int i = 0; i < t->kinds.count; i++)
        if (kinds[i].entries.count >= FEW) alike[kinds[i].pass][kinds[i].is_packed] += kinds[i].entries.count;
    kind_list chosen = {0};
    bool is_worth_while = false;
    for (int i = 0; i < t->kinds.count; i++) {
        int company = kinds[i].entries.count >= FEW ? alike[kinds[i].pass][kinds[i].is_packed] : 0;
        if (company < kinds[i].company) continue;
        PUSH(scratch(), &chosen, kinds[i]);
        is_worth_while |= !kinds[i].is_packed || company >= VERY_MANY;
    }
    return is_worth_while ? chosen : (kind_list){0};
}

kind_list find_kinds(const survey *s) {
    node_list *members = NEW(scratch(), node_list, s->pass_count + 1);
    for (node i = 0; i < s->node_count; i++)
        for (int p = 0; p < s->of[i].pass_count; p++) PUSH(scratch(), &members[s->of[i].passes[p]], i);
    sorting t = {s,
                 .parents = NEW(scratch(), int, s->node_count),
                 .joined_in = NEW(scratch(), int, s->node_count),
                 .groups = NEW(scratch(), int, s->node_count),
                 .steps = NEW(scratch(), int, s->node_count),
                 .step_of = NEW(scratch(), int, s->node_count)};
    for (t.pass = s->pass_count; t.pass > 0; t.pass--) {
        group_list groups = connect_members(&t, members[t.pass]);
        for (int i = 0; i < groups.count; i++) sort_entry(&t, groups.items[i]);
    }
    return choose_kinds(&t);
}
