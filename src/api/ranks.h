/* The rule of auto_vmap: from the declared ranks and shapes of samples to the batch axes of a call. */
#ifndef LW_API_RANKS_H
#define LW_API_RANKS_H

#include "api/function.h"
#include "ops/axes.h"

/* `ranks` and `shapes` are as in lw_auto_vmap_options, and `shapes` is none if it was not given. */
typedef struct declaration {
    value ranks, shapes;
    value results; /* of a signature: a tuple with the shape of each result; otherwise none */
    bool broadcast;
} declaration;

/* Reads "(m,n),(n)->(m)" (ranks_signature.c). */
declaration declaration_of_signature(const char *signature);

/* Checks all that can be checked without a call. */
void check_declaration(const declaration *d, function *f);

enum { UNDECLARED = -1 };

typedef struct named_size {
    const char *name, *source;
    expr size;
} named_size;

typedef struct fit {
    value ranks;      /* a tuple, with an entry for each positional argument */
    int *batch_ranks; /* for each leaf of the call, how many of its axes are batch axes; or UNDECLARED */
    value_list axes;  /* for each leaf of `ranks`, what lw_auto_vmap_axes says of it */
    extents batch;
    LIST(named_size) names;
} fit;

/* Fails unless the arguments fit. Where their sizes are symbolic, it leaves guards that they do. */
fit fit_call(const declaration *d, const call *c);

/* Fails unless the result for one sample fits the signature, if there is one. */
void check_results(const declaration *d, fit *arguments, value result);

#endif
