/* Users' operators: what the files named operator share. */
#ifndef LW_API_OPERATOR_H
#define LW_API_OPERATOR_H

#include "api/body.h"
#include "graph/operator.h"
#include "lanewise/operators.h"

typedef struct user_operator {
    function function; /* whose inner one is the body or the type rule */
    lw_implementation *implementation;
    _Atomic(lw_batch_rule *) batch_rule;
    bool sequential;
    uint64_t statics;
    value captured;
    function *keeper;              /* or NULL */
    atomic_bool relied_on, warned; /* the first as in custom.h */
} user_operator;

static inline bool is_static_argument(const user_operator *op, int position) {
    return position < 64 && (op->statics & LW_ARG(position));
}

/* The attachment of one call's nodes. It has no sizes, since those of a graph may be replaced. */
typedef struct operator_site {
    attachment attachment;
    arena memory;
    user_operator *op;
    value arguments; /* a tuple, with blanks for those that are not static */
    value result;    /* a skeleton */
    value closed;    /* a tuple of what a body closes over, which are the operands after the arguments */
    value kept;      /* what the operator's keeper gave */
} operator_site;

/* NULL if the attachment is of another kind. */
const operator_site *as_operator_site(const attachment *attached);
int visit_operator_site(const visitor *walk, const operator_site *s);

/* Traces the operator's batching rule (operator_batch.c). */
const graph *batch_by_users_rule(const attachment *self, const batch_request *asked, int *result_axes);

/* The leaves of what the user's code gave, which must be arrays in a tree like the site's result. `giver` is
 * for messages. */
const value *leaves_like_result(const operator_site *s, const char *giver, value given);

#endif
