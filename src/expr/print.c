/* Expressions as text, with Python's spelling and precedence. */
#include <inttypes.h>

#include "base/dtype.h"
#include "expr/node.h"

/* Shared operands print once for each use, so the full text may be exponentially long. What lies past the
 * end, or too deep, is left out. */
enum { LONGEST_TEXT = 1000, DEEPEST = 200 };

typedef struct piece {
    const char *literal; /* or NULL, for the formula */
    formula f;
    int precedence; /* what binds less tightly than this needs brackets */
    int depth;
} piece;

typedef struct printer {
    LIST(piece) stack; /* what is still to print, last first */
    int depth;         /* of the piece that is being taken apart */
} printer;

static void push_literal(printer *p, const char *literal) {
    PUSH(scratch(), &p->stack, (piece){.literal = literal});
}

static void push_formula(printer *p, formula f, int precedence) {
    PUSH(scratch(), &p->stack, (piece){NULL, f, precedence, p->depth + 1});
}

static bool is_scaled(const expr_node *n) { return n && n->op == EXPR_MUL && n->normal && !n->right.node; }

/* The normal form spells a != b as (a == b) == 0. */
static bool is_inequality(const expr_node *n) {
    return n->op == EXPR_EQ && !n->right.node && !n->right.value && n->left.node &&
           n->left.node->op == EXPR_EQ;
}

static uint64_t magnitude(int64_t value) { return value < 0 ? -(uint64_t)value : (uint64_t)value; }

/* A coefficient comes first, and its sign is spelled by `plus` or `minus`. */
static void push_term(printer *p, expr term, const char *plus, const char *minus) {
    int64_t coefficient = !term.node ? term.value : is_scaled(term.node) ? term.node->right.value : 1;
    if (term.node) {
        expr monomial = is_scaled(term.node) ? term.node->left : term;
        bool bare = monomial.node->normal || coefficient == 1;
        push_formula(p, formula_of_size(monomial), AS_PRODUCT + !bare);
    }
    if (!term.node || magnitude(coefficient) != 1)
        push_literal(p, format("%" PRIu64 "%s", magnitude(coefficient), term.node ? "*" : ""));
    push_literal(p, coefficient < 0 ? minus : plus);
}

static void push_call(printer *p, const expr_node *n) {
    push_literal(p, ")");
    for (int i = n->arity - 1; i >= 0; i--) {
        push_formula(p, operand_at(n, i), AS_CALL);
        if (i) push_literal(p, ", ");
    }
    push_literal(p, "(");
    push_literal(p, n->op == EXPR_CALL   ? n->function->name
                    : n->op != EXPR_CAST ? expr_operations[n->op].spelling
                    : n->dtype == LW_F64 ? "float"
                                         : "int");
}

static void push_operator(printer *p, const expr_node *n, int outer) {
    const expr_operation *operation = &expr_operations[n->op];
    int inner = (int)operation->precedence;
    if (inner < outer) push_literal(p, ")");
    if (is_scaled(n)) {
        push_term(p, expr_of(n), "", "-");
    } else if (n->op == EXPR_ADD && n->normal) {
        push_term(p, n->right, " + ", " - ");
        push_formula(p, operand_at(n, 0), inner);
    } else if (is_inequality(n)) {
        push_formula(p, operand_at(n->left.node, 1), inner + 1);
        push_literal(p, " != ");
        push_formula(p, operand_at(n->left.node, 0), inner + 1);
    } else if (n->arity == 1) {
        push_formula(p, operand_at(n, 0), inner);
        push_literal(p, operation->spelling);
    } else {
        /* Comparisons would chain, and n // 2*m would mislead. */
        bool apart = is_comparison(n->op) || (n->op == EXPR_MUL && n->left.node &&
                                              n->left.node->op != EXPR_MUL && n->left.node->arity == 2);
        push_formula(p, operand_at(n, 1), inner + 1);
        push_literal(p, operation->spelling);
        push_formula(p, operand_at(n, 0), inner + apart);
    }
    if (inner < outer) push_literal(p, "(");
}

static const char *constant_text(formula f) {
    if (f.dtype == LW_BOOL) return f.e.value ? "True" : "False";
    const char *digits = scalar_text(f.dtype, (scalar)f.e.value);
    return f.dtype == LW_F64 && !strpbrk(digits, ".en") ? format("%s.0", digits) : digits;
}

const char *formula_text(formula f) {
    if (!f.e.node) return constant_text(f);
    text out = {0};
    printer p = {0};
    push_formula(&p, f, AS_CALL);
    while (p.stack.count && out.length < LONGEST_TEXT) {
        piece next = p.stack.items[--p.stack.count];
        const expr_node *n = next.f.e.node;
        p.depth = next.depth;
        if (next.literal || !n)
            append(&out, "%s", next.literal ? next.literal : constant_text(next.f));
        else if (n->op == EXPR_SYMBOL || next.depth > DEEPEST)
            append(&out, "%s", n->op == EXPR_SYMBOL ? n->name : "...");
        else if (expr_operations[n->op].precedence == AS_CALL)
            push_call(&p, n);
        else
            push_operator(&p, n, next.precedence);
    }
    if (p.stack.count) append(&out, "...");
    return text_string(&out);
}

const char *expr_text(expr e) { return formula_text(formula_of_size(e)); }
