/* Batching by rank: declare the rank of one sample of each argument, and call with one sample or with many.
 *
 *     lw_fn energy = lw_jit(lw_auto_vmap(lw_def(one), .ranks = lw_tuple(1, 0, lw_none())));
 *
 * An argument of its declared rank is one sample, which all others share. With one axis more, it is a batch
 * along its first. Batches are paired: their sizes must agree, and 1 is not stretched. With no batch, the
 * call is a plain one. Directly inside lw_jit, one trace serves every size of the batch. */
#ifndef LANEWISE_AUTO_VMAP_H
#define LANEWISE_AUTO_VMAP_H

#include "types.h"

typedef struct lw_auto_vmap_options {
    size_t size;
    /* One rank for all positional arguments, or a tuple with an entry for each: a rank, a tree of ranks for a
     * tree of arrays, or none. What stands under none is undeclared, as keywords are: it is never batched,
     * and may be any value. An argument may itself be none where its rank is 0. */
    lw_value ranks;
    /* The last extents of a sample, to be checked: none, or a tree like the tuple `ranks` that has for each
     * rank none, an extent or a tuple of extents. An extent is an integer, none for any size, or a string,
     * which names a size that must be the same wherever it appears. */
    lw_value shapes;
    /* In place of those two, the signature of a NumPy generalised ufunc, such as "(m,n),(n)->(m)". The result
     * is checked too. */
    const char *signature;
    bool broadcast; /* any number of leading axes is a batch, and batches broadcast as in NumPy */
} lw_auto_vmap_options;

/* lw_auto_vmap(f, ...) maps f over whichever arguments are batches. Arguments that do not fit their ranks,
 * their shapes or one another are an LW_ERROR_VALUE, and f does not run. */
LW_API lw_fn lw_auto_vmap_with(lw_fn function, const lw_auto_vmap_options *options);

/* Checks arguments for a function from lw_auto_vmap, which may be inside other transforms, and runs nothing.
 * Gives a tree like the tuple of ranks, with 0 for a batch and none for all else. With `broadcast`, a batch
 * has the tuple of its leading axes instead. lw_auto_vmap_axes(function, a, b, ...) stands over it. */
LW_API lw_value lw_auto_vmap_axes_with(lw_fn function, int count, const lw_value *arguments);

#endif
