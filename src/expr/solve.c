/* Binding the symbols of extents to the shapes that were given, all at once or not at all. */
#include <inttypes.h>

#include "expr/bindings.h"

enum { EARLIER = -1 };

/* A slot's value as slope * unknown + offset. */
typedef struct line {
    int unknown; /* a symbol's slot; 0 for none, or NO_SLOT if the value is no such line */
    int64_t slope, offset;
} line;

typedef struct solver {
    evaluator *ev;
    const char *name;
    int count;
    const equation *equations;
    sheet sheet;
    int *slots; /* these two by equation */
    bool *met;
    int *sources; /* by leaf: the equation that gave a symbol its value, or EARLIER */
    bool *derived, adopted;
    line *lines; /* by step */
} solver;

/* Messages */

static const char *place_text(const equation *e) {
    return e->axis < 0 ? e->place : format("axis %d of %s", e->axis, e->place);
}

static void append_symbols(text *out, const solver *s, formula f) {
    listing symbols = symbols_of(f);
    for (int i = 0; i < symbols.leaves.count && out->length < sizeof(failure); i++) {
        const expr_node *symbol = symbols.leaves.items[i].node;
        int slot = listing_find(&s->sheet.code, symbol), source = s->sources[leaf_slot(slot)];
        if (s->sheet.states[slot] != SLOT_KNOWN) continue;
        append(out, "\n  %s = %s, from %s", symbol->name,
               formula_text((formula){expr_int(s->sheet.words[slot]), symbol->dtype}),
               source == EARLIER ? "an earlier binding" : place_text(&s->equations[source]));
    }
}

static void append_shapes(text *out, const solver *s) {
    for (int first = 0, end = 0; first < s->count && out->length < sizeof(failure); first = end) {
        text given = {0}, expected = {0};
        for (; end == first || (end < s->count && s->equations[end].axis > 0); end++) {
            append(&given, "%s%s", end > first ? ", " : "", formula_text(s->equations[end].given));
            append(&expected, "%s%.80s", end > first ? ", " : "", formula_text(s->equations[end].expected));
        }
        const char *comma = end == first + 1 ? "," : "";
        if (s->equations[first].axis >= 0)
            append(out, "\n  %s has shape (%s%s), for (%s%s)", s->equations[first].place, text_string(&given),
                   comma, text_string(&expected), comma);
    }
}

static _Noreturn void fail_on(const solver *s, formula f, const char *fault) {
    text details = {0};
    append_symbols(&details, s, f);
    append_shapes(&details, s);
    fail(LW_ERROR_VALUE, "%s: %s%s", s->name, fault, text_string(&details));
}

static _Noreturn void fail_equation(const solver *s, int i, const char *link, const char *reason) {
    const equation *e = &s->equations[i];
    fail_on(s, e->expected,
            format("%s is %s, %s %.200s%s", place_text(e), formula_text(e->given), link,
                   formula_text(e->expected), reason));
}

/* Lines */

static line line_at(const solver *s, int slot) {
    if (s->sheet.states[slot] == SLOT_KNOWN) return (line){0, 0, s->sheet.words[slot]};
    if (s->sheet.states[slot] != SLOT_UNBOUND) return (line){.unknown = NO_SLOT};
    return slot < 0 ? (line){slot, 1, 0} : s->lines[slot];
}

static line step_line(const solver *s, const step *own) {
    const line curve = {.unknown = NO_SLOT};
    expr_op op = own->what.op;
    if (own->what.dtype != LW_I64 || own->what.left != LW_I64 || op == EXPR_CALL) return curve;
    line a = line_at(s, own->left), b = line_at(s, own->right),
         made = {a.unknown ? a.unknown : b.unknown, 0, 0};
    if (op == EXPR_NEG) op = EXPR_SUB, a = (line){0};
    if (made.unknown == NO_SLOT || (b.unknown && b.unknown != made.unknown)) return curve;
    bool linear = false;
    if (op == EXPR_ADD || op == EXPR_SUB)
        linear = expr_compute(op, a.slope, b.slope, &made.slope);
    else if (op == EXPR_MUL && !(a.unknown && b.unknown))
        linear =
            expr_compute(op, a.unknown ? a.slope : a.offset, a.unknown ? b.offset : b.slope, &made.slope);
    return linear && expr_compute(op, a.offset, b.offset, &made.offset) ? made : curve;
}

static line line_of(solver *s, int slot) {
    for (int i = 0; i <= slot; i++)
        if (s->sheet.states[i] == SLOT_UNBOUND) s->lines[i] = step_line(s, &s->sheet.code.steps.items[i]);
    return line_at(s, slot);
}

/* Solving */

static void set_symbol(solver *s, int slot, int64_t word, int source) {
    sheet_set(&s->sheet, slot, word);
    s->sources[leaf_slot(slot)] = source;
}

static void forget_unbound(solver *s) {
    for (int i = 0; i < s->sheet.code.steps.count; i++)
        if (s->sheet.states[i] == SLOT_UNBOUND) s->sheet.states[i] = SLOT_PENDING;
}

static bool solve_equation(solver *s, int i) {
    line l = line_of(s, s->slots[i]);
    if (l.unknown == NO_SLOT || !l.slope) return false;
    const expr_node *symbol = s->sheet.code.leaves.items[leaf_slot(l.unknown)].node;
    formula solution = s->equations[i].given;
    if (symbol->dtype == LW_I64 && solution.dtype == LW_I64) {
        wide distance = (wide)solution.e.value - l.offset, exact = distance / l.slope;
        if (distance % l.slope || exact != (int64_t)exact)
            fail_equation(s, i, "but", format(" is that for no integer %s", symbol->name));
        bool low = exact < symbol->range.low;
        if (low || exact > symbol->range.high)
            fail_equation(s, i, "but",
                          format(" is not, for %s %s %" PRId64, symbol->name,
                                 low ? ">=" : "<=", low ? symbol->range.low : symbol->range.high));
        solution.e.value = (int64_t)exact;
    }
    set_symbol(s, l.unknown, word_for_symbol(s->name, symbol, solution), i);
    s->derived[leaf_slot(l.unknown)] = s->adopted;
    forget_unbound(s);
    return true;
}

/* Checks or solves each equation that it can. Gives whether a symbol gained a value. */
static bool advance(solver *s) {
    bool gained = false;
    for (int i = 0; i < s->count; i++) {
        const equation *e = &s->equations[i];
        if (s->met[i]) continue;
        if (!sheet_resolve(&s->sheet, s->name, s->slots[i])) {
            if (!solve_equation(s, i)) continue;
            gained = true;
            sheet_resolve(&s->sheet, s->name, s->slots[i]); /* a step on the way may overflow */
        }
        formula found = {expr_int(s->sheet.words[s->slots[i]]), e->expected.dtype};
        if (found.e.value != formula_cast(e->given, found.dtype).e.value)
            fail_equation(s, i, e->expected.e.node ? "but" : "but must be",
                          e->expected.e.node ? format(" is %s", formula_text(found)) : "");
        s->met[i] = true;
    }
    return gained;
}

/* Falls back on earlier bindings. Those that were themselves found that way come last, so that they are
 * found again if they can be. */
static bool adopt(solver *s, bool derived) {
    bool gained = false;
    for (int i = 0; i < s->sheet.code.leaves.count; i++) {
        if (s->sheet.states[leaf_slot(i)] == SLOT_KNOWN) continue;
        const binding *b = binding_find(s->ev, s->sheet.code.leaves.items[i].node);
        if (!b || !b->bound || b->derived != derived) continue;
        set_symbol(s, leaf_slot(i), b->word, EARLIER);
        gained = s->adopted = true;
    }
    if (gained) forget_unbound(s);
    return gained;
}

static void commit(const solver *s) {
    const listing *code = &s->sheet.code;
    for (int i = 0; i < code->leaves.count; i++)
        if (code->leaves.items[i].node) binding_reserve(s->ev, code->leaves.items[i].node);
    for (int i = 0; i < code->leaves.count; i++) {
        const expr_node *symbol = code->leaves.items[i].node;
        if (symbol && s->sheet.states[leaf_slot(i)] == SLOT_KNOWN && s->sources[i] != EARLIER)
            binding_set(s->ev, binding_find(s->ev, symbol), s->sheet.words[leaf_slot(i)], s->derived[i]);
    }
}

void evaluator_solve(evaluator *ev, const char *name, int count, const equation *equations,
                     int condition_count, const formula *conditions) {
    work_begin(ev, name);
    arena *work = &ev->work;
    solver s = {.ev = ev, .name = name, .count = count, .equations = equations, .sheet.code.memory = work};
    s.slots = NEW(work, int, count + condition_count);
    for (int i = 0; i < count + condition_count; i++)
        s.slots[i] =
            listing_add(&s.sheet.code, i < count ? equations[i].expected.e : conditions[i - count].e);
    sheet_open(&s.sheet);
    s.met = NEW(work, bool, count);
    s.sources = NEW(work, int, s.sheet.code.leaves.count);
    s.derived = NEW(work, bool, s.sheet.code.leaves.count);
    s.lines = NEW(work, line, s.sheet.code.steps.count);
    while (advance(&s) || adopt(&s, false) || adopt(&s, true)) continue;
    for (int i = 0; i < count; i++)
        if (!s.met[i])
            fail_equation(&s, i, "which does not determine the symbols of",
                          "; an extent is solved only if it is linear in one unbound symbol");
    for (int i = 0; i < condition_count; i++) {
        bool known = sheet_resolve(&s.sheet, name, s.slots[count + i]);
        if (!known || !s.sheet.words[s.slots[count + i]])
            fail_on(&s, conditions[i],
                    format("the condition %.300s %s", formula_text(conditions[i]),
                           known ? "does not hold" : "cannot be decided"));
    }
    commit(&s);
    work_end(ev);
}
