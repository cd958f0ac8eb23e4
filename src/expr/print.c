/* Expressions as text, with Python's spelling and precedence. */
#include "expr/node.h"

#include <inttypes.h>

/* Shared operands print once for each use, so the full text may be exponentially long. */
enum { LONGEST_TEXT = 1000 };

typedef struct piece {
    const char *literal; /* or NULL, for the expression */
    expr e;
    int precedence; /* what binds less tightly than this needs brackets */
} piece;

/* What is still to print, last first. */
typedef LIST(piece) pieces;

static void push_literal(pieces *stack, const char *literal) {
    PUSH(scratch(), stack, (piece){.literal = literal});
}

static void push_expr(pieces *stack, expr e, int precedence) {
    PUSH(scratch(), stack, (piece){NULL, e, precedence});
}

static bool is_scaled(const expr_node *n) { return n && n->op == EXPR_MUL && n->normal && !n->right.node; }

static uint64_t magnitude(int64_t value) { return value < 0 ? -(uint64_t)value : (uint64_t)value; }

/* A coefficient comes first, and its sign is spelled by `plus` or `minus`. */
static void push_term(pieces *stack, expr term, const char *plus, const char *minus) {
    int64_t coefficient = !term.node ? term.value : is_scaled(term.node) ? term.node->right.value : 1;
    if (term.node) {
        expr monomial = is_scaled(term.node) ? term.node->left : term;
        bool bare = monomial.node->normal || coefficient == 1;
        push_expr(stack, monomial, expr_operations[EXPR_MUL].precedence + !bare);
    }
    if (!term.node || magnitude(coefficient) != 1)
        push_literal(stack, format("%" PRIu64 "%s", magnitude(coefficient), term.node ? "*" : ""));
    push_literal(stack, coefficient < 0 ? minus : plus);
}

static void push_operation(pieces *stack, const expr_node *n, int outer) {
    const expr_operation *operation = &expr_operations[n->op];
    int inner = operation->precedence;
    bool bracketed = !inner || inner < outer, comparison = inner == expr_operations[EXPR_EQ].precedence;
    if (bracketed) push_literal(stack, ")");
    if (is_scaled(n)) {
        push_term(stack, expr_of(n), "", "-");
    } else if (n->op == EXPR_ADD && n->normal) {
        push_term(stack, n->right, " + ", " - ");
        push_expr(stack, n->left, inner);
    } else {
        push_expr(stack, n->right, inner + 1);
        push_literal(stack, inner ? operation->spelling : ", ");
        push_expr(stack, n->left, inner + comparison);
    }
    if (bracketed) push_literal(stack, "(");
    if (!inner) push_literal(stack, operation->spelling);
}

const char *expr_text(expr e) {
    if (!e.node) return format("%" PRId64, e.value);
    text out = {0};
    pieces stack = {0};
    push_expr(&stack, e, 0);
    while (stack.count && out.length < LONGEST_TEXT) {
        piece next = stack.items[--stack.count];
        if (next.literal)
            append(&out, "%s", next.literal);
        else if (!next.e.node)
            append(&out, "%" PRId64, next.e.value);
        else if (next.e.node->op == EXPR_SYMBOL)
            append(&out, "%s", next.e.node->name);
        else
            push_operation(&stack, next.e.node, next.precedence);
    }
    if (stack.count) append(&out, "...");
    return text_string(&out);
}
