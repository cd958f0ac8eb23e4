/* The nodes behind sizes and formulas, and their operations. It is private to this layer. */
#ifndef LW_EXPR_NODE_H
#define LW_EXPR_NODE_H

#include <string.h>

#include "base/table.h"
#include "expr/formula.h"

/* The public operations, in their order, and then the private ones. */
typedef enum expr_op {
    EXPR_ADD,
    EXPR_SUB,
    EXPR_MUL,
    EXPR_TRUE_DIV,
    EXPR_TRUNCATED_DIV,
    EXPR_TRUNCATED_MOD,
    EXPR_FLOOR_DIV,
    EXPR_MOD,
    EXPR_CEIL_DIV,
    EXPR_POW,
    EXPR_GCD,
    EXPR_MIN,
    EXPR_MAX,
    EXPR_EQ,
    EXPR_NE,
    EXPR_LT,
    EXPR_LE,
    EXPR_GT,
    EXPR_GE,
    EXPR_AND,
    EXPR_OR,
    EXPR_XOR,
    EXPR_NOT,
    EXPR_NEG,
    EXPR_ABS,
    EXPR_WHERE,
    EXPR_CLAMP, /* never a node: it is built as a minimum of a maximum */
    EXPR_LOGICAL_NOT,
    EXPR_CAST,
    EXPR_CALL,
    EXPR_SYMBOL,
    EXPR_OP_COUNT
} expr_op;

_Static_assert(EXPR_CLAMP - LW_EXPR_CLAMP == 0, "a public operation is its own expr_op");

/* Every value is a word: an integer, a bool as 0 or 1, or the bits of a double. */
static inline double word_as_double(int64_t word) {
    double number = 0;
    memcpy(&number, &word, sizeof number);
    return number;
}

static inline int64_t word_of_double(double number) {
    int64_t word = 0;
    memcpy(&word, &number, sizeof word);
    return word;
}

/* Holds the exact result of any operation on two integers but a power, which leaves 64 bits if it must. */
typedef __int128 wide;

typedef struct interval {
    int64_t low, high;
} interval;

/* Python's, loosest first. */
typedef enum tightness {
    AS_CALL,
    AS_COMPARISON,
    AS_OR,
    AS_XOR,
    AS_AND,
    AS_SUM,
    AS_PRODUCT,
    AS_PREFIX
} tightness;

typedef struct expr_operation {
    const char *name, *spelling;
    tightness precedence;
    int arity;
    bool divides; /* so its right operand must not be the integer 0 */
    bool total;   /* it has a result for all integers */
    wide (*on_integers)(int64_t a, int64_t b);
    double (*on_doubles)(double a, double b);
    interval (*bound)(expr_op op, interval a, interval b); /* only the operations of sizes have one */
} expr_operation;

extern const expr_operation expr_operations[EXPR_OP_COUNT];

static inline bool is_comparison(expr_op op) { return expr_operations[op].precedence == AS_COMPARISON; }

/* For integers and bools. False if the result does not exist. */
static inline bool expr_compute(expr_op op, int64_t a, int64_t b, int64_t *result) {
    if (expr_operations[op].divides && b == 0) return false;
    wide exact = expr_operations[op].on_integers(a, b);
    *result = (int64_t)exact;
    return *result == exact;
}

/* An operation with the types of its result and of its first two operands, or LW_DEFAULT for none. */
typedef struct action {
    uint8_t op, dtype, left, right;
} action;

static inline bool action_has_doubles(action a) {
    return a.dtype == LW_F64 || a.left == LW_F64 || a.right == LW_F64;
}

/* Like expr_compute for any types, and any operation but a symbol, a call or a where. */
bool action_compute(action what, int64_t a, int64_t b, int64_t *result);

/* Says why action_compute was false. */
_Noreturn void action_fail(const char *name, action what, int64_t a, int64_t b);

/* A pool's nodes are interned integers with two operands. The others are counted, and hold their operands. */
struct expr_node {
    counted counted;
    expr_op op;
    uint8_t dtype, arity;
    uint8_t operand_dtypes[MOST_FORMULA_OPERANDS];
    bool has_symbols, may_fail;
    bool normal; /* a link in a polynomial's normal form; to a polynomial, any other node is a variable */
    bool guarded;
    int id; /* its position in the pool */
    union {
        const char *name;
        const formula_function *function;
    };
    int64_t value;
    interval range; /* at any sizes */
    union {
        uint64_t hash;
        expr_node *next_to_free;
    };
    expr_pool *pool;
    expr left, right; /* the left of a pool's symbol is its number */
    expr others[];
};

static inline expr expr_of(const expr_node *n) { return (expr){n->value, n}; }
static inline interval expr_range(expr e) { return e.node ? e.node->range : (interval){e.value, e.value}; }

static inline formula operand_at(const expr_node *n, int i) {
    return (formula){i == 0 ? n->left : i == 1 ? n->right : n->others[i - 2], n->operand_dtypes[i]};
}

static inline action action_of(const expr_node *n) {
    return (action){(uint8_t)n->op, n->dtype, n->operand_dtypes[0], n->operand_dtypes[1]};
}

/* Whether a node only stands for its operand; see formula_pack. */
static inline bool is_wrapper(const expr_node *n) {
    return n->op == EXPR_CAST && n->dtype == n->operand_dtypes[0];
}

/* A counted node, as it stands. */
formula formula_node(expr_op op, lw_dtype dtype, int count, const formula *operands);

/* Fails unless the result exists. */
int64_t expr_value(expr_op op, int64_t a, int64_t b);

/* The one node of this structure, as it stands, or a constant if both operands are. */
expr expr_intern(expr_op op, bool normal, expr a, expr b);

/* An order that depends on structure alone, short of a collision of hashes. Constants (NULL) come last. */
bool expr_precedes(const expr_node *a, const expr_node *b);

/* What has been assumed in a pool: low + gap <= high. */
typedef struct fact {
    expr low, high;
    int gap;
} fact;

const fact *expr_facts(const expr_pool *pool, int *count); /* accepts NULL */

/* Any operation of sizes, simplified. */
expr expr_apply(expr_op op, expr a, expr b);

#endif
