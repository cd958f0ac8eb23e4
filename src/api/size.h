/* Symbolic numbers: the sizes of a trace that serves many shapes, and what is computed from them. Each is an
 * LW_NUMBER that stands for one number in each call. */
#ifndef LW_API_SIZE_H
#define LW_API_SIZE_H

#include "api/value.h"
#include "lanewise/expr.h"
#include "ops/axes.h"

/* The symbols of one jit's trace, which the traces inside it share. A thread has one open at most. */
typedef struct size_scope {
    counted counted;
    arena memory;
    expr_pool *pool;
    LIST(expr) tokens;          /* what lw_dim has stood in for */
    atomic_int holders;         /* the numbers and the kept graphs that are alive */
    bool was_seen;              /* some code of the user's has been given a number */
    atomic_bool read_elsewhere; /* by another thread, which may not leave a guard */
} size_scope;

size_scope *size_scope_new(expr_pool *pool);
size_scope *open_sizes(void); /* NULL if this thread has none */

/* Leaves a guard on the value of each symbol, and gives those values. */
const expr *fix_symbols(const expr_pool *pool);

/* An integer, of a constant or of a size of this scope. */
value number_of_size(size_scope *scope, expr size);

/* A symbolic number as what it is in this call, which leaves a guard. Any other value stays as it is. */
value plain_number(value v);

/* A plain or a symbolic integer as an expression. */
static inline bool is_size(value v) { return v.kind == LW_NUMBER && v.dtype == LW_I64; }
expr size_of(value v);

/* A symbolic number as a weak scalar of the innermost trace; or NO_NODE, if only its plain number will do. */
node build_symbolic(builder *b, value v);

/* An operation on numbers, of which some are symbolic. It is not given if it needs their values. */
value size_arithmetic(lw_expr_op op, int count, const value *operands);

/* What the user gave as an extent or a shape, with the tokens of lw_dim read. */
expr given_extent(int64_t extent);
extents given_shape(const char *name, const char *what, lw_ints shape);

/* A graph that a function keeps, and may so outlive the trace whose sizes it has. */
typedef struct kept_graph {
    const graph *graph;
    size_scope *scope;
} kept_graph;

kept_graph keep_graph(const graph *g);
void release_kept_graph(kept_graph kept);
const graph *graph_in_use(kept_graph kept); /* with plain sizes, if that trace has ended */

#endif
