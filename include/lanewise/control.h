/* Loops and branches, which stay loops and branches in compiled code.
 *
 * A body is traced once, on stand-ins whose contents cannot be read, and may use any value that it closes
 * over. Carries, operands and results are trees of arrays. Under lw_vmap each sample behaves as it would
 * alone, and every transform goes through each of these. */
#ifndef LANEWISE_CONTROL_H
#define LANEWISE_CONTROL_H

#include "types.h"

typedef struct lw_scan_options {
    size_t size;
    lw_value length; /* an integer, needed when xs has no leaves */
    bool reverse;    /* visits the rows from the last; the stacks keep the order of xs */
} lw_scan_options;

/* lw_scan(step, init, xs, ...) calls step(carry, x), which gives (carry, y), on each row x of xs. It gives
 * (the last carry, the ys stacked). A carry keeps its tree, shapes and dtypes, except that a weak leaf of
 * `init` is promoted to meet what the step makes of it. */
LW_API lw_value lw_scan_with(lw_fn step, lw_value init, lw_value xs, const lw_scan_options *options);

/* Replaces the carry by body(i, carry) for each i from `lower` to before `upper`. Either may be traced. */
LW_API lw_value lw_fori_loop(lw_value lower, lw_value upper, lw_fn body, lw_value init);

/* Replaces the carry by step(carry) for as long as test(carry), a bool scalar, is true. */
LW_API lw_value lw_while_loop(lw_fn test, lw_fn step, lw_value init);

/* lw_cond(predicate, on_true, on_false, a, b, ...) gives on_true(a, b, ...) if the scalar is not zero, and
 * otherwise on_false(a, b, ...). Their results must agree in tree, shapes and dtypes. Only one runs. */
LW_API lw_value lw_cond_of(lw_value predicate, lw_fn on_true, lw_fn on_false, int count,
                           const lw_value *operands);

/* lw_switch(index, lw_tuple(f, g, h), a, b, ...) is the same for any number of functions. The index is an
 * integer scalar, which is clamped. */
LW_API lw_value lw_switch_of(lw_value index, lw_value branches, int count, const lw_value *operands);

typedef struct lw_map_options {
    size_t size;
    int64_t batch_size; /* at least this many rows are worked on together */
} lw_map_options;

/* lw_map(function, xs, ...) calls a function on each row of xs and stacks the results. Unlike lw_vmap, it
 * takes only a few rows at a time if the function needs much memory. */
LW_API lw_value lw_map_with(lw_fn function, lw_value xs, const lw_map_options *options);

typedef struct lw_checkpoint_options {
    size_t size;
    lw_value static_argnums; /* an integer or a tuple of them: arguments that are passed as they are */
} lw_checkpoint_options;

/* lw_checkpoint(f, ...) is f, except that reverse mode keeps only its arguments and computes the rest again.
 */
LW_API lw_fn lw_checkpoint_with(lw_fn function, const lw_checkpoint_options *options);

#endif
