/* The nodes behind expressions, private to this layer. */
#ifndef LW_EXPR_NODE_H
#define LW_EXPR_NODE_H

#include "base/table.h"
#include "expr/expr.h"

typedef enum expr_op {
    EXPR_SYMBOL,
    EXPR_ADD,
    EXPR_SUB,
    EXPR_MUL,
    EXPR_FLOOR_DIV,
    EXPR_CEIL_DIV,
    EXPR_MOD,
    EXPR_MIN,
    EXPR_MAX,
    EXPR_EQ,
    EXPR_LT,
    EXPR_LE,
    EXPR_OP_COUNT
} expr_op;

/* Holds the exact result of any operation on two sizes. */
typedef __int128 wide;

typedef struct interval {
    int64_t low, high;
} interval;

typedef struct expr_operation {
    const char *spelling;
    int precedence; /* 0 prints as a call */
    bool divides;   /* so its right operand must not be 0 */
    wide (*apply)(int64_t a, int64_t b);
    interval (*bound)(expr_op op, interval a, interval b);
} expr_operation;

extern const expr_operation expr_operations[EXPR_OP_COUNT];

/* False if the result does not exist. */
static inline bool expr_compute(expr_op op, int64_t a, int64_t b, int64_t *result) {
    if (expr_operations[op].divides && b == 0) return false;
    wide exact = expr_operations[op].apply(a, b);
    *result = (int64_t)exact;
    return *result == exact;
}

struct expr_node {
    expr_op op;
    bool normal; /* a link in a polynomial's normal form; to a polynomial, any other node is a variable */
    bool guarded;
    int id;           /* its position in the pool */
    expr left, right; /* a symbol's left is its number */
    const char *name;
    int64_t value;
    interval range; /* at any sizes */
    uint64_t hash;
    expr_pool *pool;
};

static inline expr expr_of(const expr_node *n) { return (expr){n->value, n}; }
static inline interval expr_range(expr e) { return e.node ? e.node->range : (interval){e.value, e.value}; }

/* Fails unless the result exists. */
int64_t expr_value(expr_op op, int64_t a, int64_t b);

/* The one node of this structure, as it stands, or a constant if both operands are. */
expr expr_intern(expr_op op, bool normal, expr a, expr b);

/* An order that depends on structure alone, short of a collision of hashes. Constants (NULL) come last. */
bool expr_precedes(const expr_node *a, const expr_node *b);

/* Any operation, simplified. */
expr expr_apply(expr_op op, expr a, expr b);

#endif
