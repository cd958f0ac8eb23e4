/* The counted nodes of formulas: making them as they stand, and freeing them. */
#include "expr/node.h"

const char *formula_dtype_name(lw_dtype dtype) {
    return dtype == LW_F64 ? "double" : dtype == LW_BOOL ? "bool" : "int";
}

const void *formula_owner(formula f) {
    return f.e.node && f.e.node->pool ? (const void *)f.e.node->pool : f.e.node;
}

bool formula_has_symbols(formula f) { return f.e.node && f.e.node->has_symbols; }

/* Operands that lose their last holder join a list, since releasing them would recurse. */
static void finish_node(void *object) {
    expr_node *doomed = object;
    doomed->next_to_free = NULL;
    while (doomed) {
        expr_node *n = doomed;
        doomed = n->next_to_free;
        for (int i = 0; i < n->arity; i++) {
            expr_node *operand = (expr_node *)operand_at(n, i).e.node;
            if (!operand) continue;
            if (operand->pool) {
                release(operand->pool);
            } else if (atomic_fetch_sub_explicit(&operand->counted.references, 1, memory_order_acq_rel) ==
                       1) {
                operand->next_to_free = doomed;
                doomed = operand;
            }
        }
        if (n->op == EXPR_CALL) release(n->function);
        if (n != object) deallocate(n);
    }
}

static bool can_lack_result(const expr_node *n) {
    if (n->op == EXPR_CAST) return n->dtype == LW_I64 && n->operand_dtypes[0] == LW_F64;
    if (expr_operations[n->op].divides && n->operand_dtypes[1] != LW_F64)
        return n->right.node || n->right.value == 0 || n->right.value == -1;
    return n->op == EXPR_CALL || (n->dtype == LW_I64 && !expr_operations[n->op].total);
}

formula formula_node(expr_op op, lw_dtype dtype, int count, const formula *operands) {
    expr_node *n = counted_new(sizeof *n + (size_t)MAX(count - 2, 0) * sizeof(expr), finish_node);
    n->op = op;
    n->dtype = (uint8_t)dtype;
    n->arity = (uint8_t)count;
    for (int i = 0; i < count; i++) {
        expr e = operands[i].e;
        *(i == 0 ? &n->left : i == 1 ? &n->right : &n->others[i - 2]) = e;
        n->operand_dtypes[i] = (uint8_t)operands[i].dtype;
        n->has_symbols |= e.node && e.node->has_symbols;
        n->may_fail |= e.node && e.node->may_fail;
        retain(formula_owner(operands[i]));
    }
    n->may_fail |= can_lack_result(n);
    return (formula){expr_of(n), dtype};
}

formula formula_symbol(const char *name, lw_dtype dtype) {
    size_t size = strlen(name) + 1;
    expr_node *n = counted_new(sizeof *n + size, NULL);
    n->op = EXPR_SYMBOL;
    n->dtype = (uint8_t)dtype;
    n->has_symbols = true;
    n->name = memcpy(n + 1, name, size);
    n->range = (interval){INT64_MIN, INT64_MAX};
    return (formula){expr_of(n), dtype};
}

formula formula_call(const formula_function *function, int count, const formula *operands) {
    if (count > MOST_FORMULA_OPERANDS)
        fail(LW_ERROR_VALUE, "%s: a function of expressions takes at most %d operands, but was given %d",
             function->name, MOST_FORMULA_OPERANDS, count);
    formula call = formula_node(EXPR_CALL, function->dtype, count, operands);
    ((expr_node *)call.e.node)->function = retain(function);
    return call;
}

/* A pool's node is not counted, and knows nothing of bools, so a cast to its own type stands for it. */
const expr_node *formula_pack(formula f) {
    return f.e.node && !f.e.node->pool ? f.e.node : formula_node(EXPR_CAST, f.dtype, 1, &f).e.node;
}

formula formula_unpack(const expr_node *packed) {
    return is_wrapper(packed) ? operand_at(packed, 0) : (formula){expr_of(packed), packed->dtype};
}
