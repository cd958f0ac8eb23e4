/* The evaluator: its bindings, its precomputed sheet, and evaluating with or without that. */
#include <inttypes.h>

#include "expr/bindings.h"

enum { FIRST_WORK_BLOCK = 16384 };

typedef struct result {
    int slot;
    lw_dtype dtype;
} result;

typedef struct precomputed {
    counted counted;
    arena memory; /* holds the formulas too */
    sheet sheet;
    int result_count, unbound_count;
    result *results;
    bool stale; /* a symbol has changed since the steps ran */
} precomputed;

typedef struct offer {
    counted counted;
    int count;
    formula formulas[];
} offer;

void work_end(void *object) {
    evaluator *ev = object;
    char *block = (char *)ev->first_block;
    arena_free(&ev->work);
    ev->work = (arena){.next = block, .end = block + FIRST_WORK_BLOCK};
    ev->busy = false;
}

static void expect_idle(const evaluator *ev, const char *name) {
    if (ev->busy)
        fail(LW_ERROR_VALUE, "%s: the evaluator is in the middle of calling a function; use another one",
             name);
}

void work_begin(evaluator *ev, const char *name) {
    expect_idle(ev, name);
    arena_hold(scratch(), ev);
    arena_defer(scratch(), work_end, ev);
    ev->busy = true;
}

static void finish_evaluator(void *object) {
    evaluator *ev = object;
    release(ev->precomputed);
    release(ev->offer);
    arena_free(&ev->memory);
}

evaluator *evaluator_new(void) {
    evaluator *ev = counted_new_with_room(sizeof *ev, FIRST_WORK_BLOCK, finish_evaluator);
    work_end(ev);
    return ev;
}

/* Bindings */

binding *binding_find(const evaluator *ev, const expr_node *symbol) {
    TABLE_EACH (i, &ev->index, address_hash(symbol)) {
        if (ev->bindings.items[i].symbol == symbol) return &ev->bindings.items[i];
    }
    return NULL;
}

binding *binding_reserve(evaluator *ev, const expr_node *symbol) {
    binding *found = binding_find(ev, symbol);
    if (found) return found;
    arena_hold(&ev->memory, formula_owner((formula){expr_of(symbol), symbol->dtype}));
    RESERVE(&ev->memory, &ev->bindings);
    table_add(&ev->memory, &ev->index, address_hash(symbol), ev->bindings.count);
    PUSH(&ev->memory, &ev->bindings, (binding){.symbol = symbol, .slot = NO_SLOT});
    return &ev->bindings.items[ev->bindings.count - 1];
}

void binding_set(evaluator *ev, binding *b, int64_t word, bool derived) {
    if (b->slot != NO_SLOT) {
        sheet_set(&ev->precomputed->sheet, b->slot, word);
        ev->precomputed->unbound_count -= !b->bound;
        ev->precomputed->stale = true;
    }
    *b = (binding){b->symbol, word, b->slot, true, derived};
}

int64_t word_for_symbol(const char *name, const expr_node *symbol, formula constant) {
    if (symbol->dtype == LW_F64 && constant.dtype == LW_I64) constant = formula_cast(constant, LW_F64);
    if (symbol->dtype != constant.dtype)
        fail(LW_ERROR_TYPE, "%s: %s is of type %s, but was given the %s %s", name, symbol->name,
             formula_dtype_name(symbol->dtype), formula_dtype_name(constant.dtype), formula_text(constant));
    int64_t word = constant.e.value;
    bool low = word < symbol->range.low;
    if (low || word > symbol->range.high)
        fail(LW_ERROR_VALUE, "%s: %s would be %" PRId64 ", but it is a size, with %s %s %" PRId64, name,
             symbol->name, word, symbol->name,
             low ? ">=" : "<=", low ? symbol->range.low : symbol->range.high);
    return word;
}

void evaluator_bind(evaluator *ev, formula symbol, formula constant) {
    expect_idle(ev, "bind");
    if (!symbol.e.node || symbol.e.node->op != EXPR_SYMBOL)
        fail(LW_ERROR_TYPE, "bind: %.200s is not a symbol; bind_shape solves for one", formula_text(symbol));
    int64_t word = word_for_symbol("bind", symbol.e.node, constant);
    binding_set(ev, binding_reserve(ev, symbol.e.node), word, false);
}

/* Gives how many of the sheet's symbols have no value. */
static int load_symbols(const evaluator *ev, sheet *s) {
    int unbound = 0;
    for (int i = 0; i < s->code.leaves.count; i++) {
        if (!s->code.leaves.items[i].node) continue;
        const binding *b = binding_find(ev, s->code.leaves.items[i].node);
        if (b && b->bound)
            sheet_set(s, leaf_slot(i), b->word);
        else
            unbound++;
    }
    return unbound;
}

/* Precomputing */

static void finish_offer(void *object) {
    const offer *o = object;
    for (int i = 0; i < o->count; i++) release(formula_owner(o->formulas[i]));
}

static bool is_offered(const offer *o, int count, const formula *formulas) {
    if (!o || o->count != count) return false;
    for (int i = 0; i < count; i++)
        if (o->formulas[i].dtype != formulas[i].dtype || !expr_same(o->formulas[i].e, formulas[i].e))
            return false;
    return true;
}

void evaluator_offer(evaluator *ev, int count, const formula *formulas) {
    if (is_offered(ev->offer, count, formulas)) return;
    offer *made = counted_new(sizeof *made + (size_t)count * sizeof *formulas, finish_offer),
          *earlier = ev->offer;
    for (; made->count < count; made->count++) {
        made->formulas[made->count] = formulas[made->count];
        retain(formula_owner(formulas[made->count]));
    }
    ev->offer = retain(made);
    release(earlier);
}

static void finish_precomputed(void *object) { arena_free(&((precomputed *)object)->memory); }

void evaluator_precompute(evaluator *ev, int count, const formula *formulas) {
    expect_idle(ev, "precompute");
    if (!formulas && !ev->offer)
        fail(LW_ERROR_VALUE, "precompute: no expressions were given, and no graph's inputs have been bound");
    if (!formulas) count = ev->offer->count, formulas = ev->offer->formulas;
    precomputed *made = counted_new(sizeof *made, finish_precomputed);
    listing *code = &made->sheet.code;
    *code = (listing){.memory = &made->memory, .merges = true};
    made->result_count = count;
    made->results = NEW(&made->memory, result, count);
    for (int i = 0; i < count; i++) {
        arena_hold(&made->memory, formula_owner(formulas[i]));
        made->results[i] = (result){listing_add(code, formulas[i].e), formulas[i].dtype};
    }
    for (int i = 0; i < code->leaves.count; i++)
        if (code->leaves.items[i].node) binding_reserve(ev, code->leaves.items[i].node);
    sheet_open(&made->sheet);
    made->unbound_count = load_symbols(ev, &made->sheet);
    made->stale = true;
    for (int i = 0; i < ev->bindings.count; i++)
        ev->bindings.items[i].slot = listing_find(code, ev->bindings.items[i].symbol);
    precomputed *earlier = ev->precomputed;
    ev->precomputed = retain(made);
    release(earlier);
}

static sheet *fresh_sheet(precomputed *p) {
    if (p->stale) sheet_run(&p->sheet, p->unbound_count ? 0 : p->sheet.code.steps.count);
    p->stale = false;
    return &p->sheet;
}

/* Evaluating */

static int precomputed_slot(const evaluator *ev, const expr_node *n) {
    return ev->precomputed ? listing_find(&ev->precomputed->sheet.code, n) : NO_SLOT;
}

static formula resolved(sheet *s, const char *name, int slot, lw_dtype dtype) {
    if (s->states[slot] != SLOT_KNOWN && !sheet_resolve(s, name, slot)) return (formula){0};
    return (formula){expr_int(s->words[slot]), dtype};
}

bool evaluator_recall(evaluator *ev, const expr_node *packed, lw_number *number) {
    int slot = ev->busy ? NO_SLOT : precomputed_slot(ev, is_wrapper(packed) ? packed->left.node : packed);
    if (slot == NO_SLOT || fresh_sheet(ev->precomputed)->states[slot] != SLOT_KNOWN) return false;
    *number = formula_number((formula){expr_int(ev->precomputed->sheet.words[slot]), packed->dtype});
    return true;
}

static formula evaluate_plainly(evaluator *ev, const char *name, formula f) {
    sheet s = {.code.memory = &ev->work};
    int slot = listing_add(&s.code, f.e);
    sheet_open(&s);
    if (!load_symbols(ev, &s)) sheet_run(&s, s.code.steps.count);
    return resolved(&s, name, slot, f.dtype);
}

static formula evaluate(evaluator *ev, const char *name, formula f) {
    if (!f.e.node) return f;
    work_begin(ev, name);
    int slot = precomputed_slot(ev, f.e.node);
    formula constant = slot == NO_SLOT ? evaluate_plainly(ev, name, f)
                                       : resolved(fresh_sheet(ev->precomputed), name, slot, f.dtype);
    work_end(ev);
    return constant;
}

formula evaluator_evaluate(evaluator *ev, formula f) { return evaluate(ev, "evaluate", f); }

void evaluator_evaluate_all(evaluator *ev, int count, lw_number *numbers) {
    const char *name = "lw_evaluate_all";
    precomputed *p = ev->precomputed;
    if (count != (p ? p->result_count : 0))
        fail(LW_ERROR_VALUE, "%s: the count is %d, but %d expressions were precomputed", name, count,
             p ? p->result_count : 0);
    if (!p) return;
    work_begin(ev, name);
    sheet *s = fresh_sheet(p);
    for (int i = 0; i < count; i++) resolved(s, name, p->results[i].slot, p->results[i].dtype);
    for (int i = 0; i < count; i++)
        numbers[i] = formula_number(resolved(s, name, p->results[i].slot, p->results[i].dtype));
    work_end(ev);
}

listing symbols_of(formula f) {
    listing whole = {.memory = scratch()}, symbols = {.memory = scratch()};
    listing_add(&whole, f.e);
    for (int i = 0; i < whole.leaves.count; i++)
        if (whole.leaves.items[i].node) listing_add(&symbols, whole.leaves.items[i]);
    return symbols;
}

formula formula_evaluate(formula f) {
    if (formula_has_symbols(f))
        fail(LW_ERROR_VALUE, "evaluate: %.400s is not a constant; bind %s in an evaluator", formula_text(f),
             symbols_of(f).leaves.items[0].node->name);
    return f.e.node ? evaluator_evaluate(evaluator_new(), f) : f;
}

void evaluator_check(evaluator *ev, formula condition, const char *message) {
    if (condition.dtype != LW_BOOL)
        fail(LW_ERROR_TYPE, "check: the condition must be a bool, but %.200s is of type %s",
             formula_text(condition), formula_dtype_name(condition.dtype));
    formula answer = evaluate(ev, "check", condition);
    if (answer.e.value) return;
    text values = {0};
    listing symbols = symbols_of(condition);
    for (int i = 0; i < symbols.leaves.count && values.length < sizeof(failure); i++) {
        const expr_node *symbol = symbols.leaves.items[i].node;
        const binding *b = binding_find(ev, symbol);
        append(&values, "%s %s %s", i ? "," : ", with", symbol->name,
               b && b->bound ? format("= %s", formula_text((formula){expr_int(b->word), symbol->dtype}))
                             : "unbound");
    }
    fail(LW_ERROR_VALUE, "check: %.400s%s%.400s %s%s", message, *message ? "\n  " : "",
         formula_text(condition), answer.dtype ? "is false" : "cannot be decided", text_string(&values));
}
