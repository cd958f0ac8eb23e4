/* Calls: the compound nodes that carry derivative rules of the user's own. None is ever planned, since
 * expand_calls replaces each by what it computes. */
#ifndef LW_GRAPH_CALL_H
#define LW_GRAPH_CALL_H

#include "graph/control.h"

typedef struct batch_request batch_request; /* see operator.h */

/* Stands on a node in place of a rule that is not a graph: one that is traced on demand, since it may call
 * its own function, or one that failed. Nodes are equal only if they share it. Any thread may use it. */
struct attachment {
    counted counted;
    /* Gives the rule of the custom_call that it is on, or fails as the rule did. It may run the user's code.
     */
    const graph *(*rule)(const attachment *self, const node_data *call);
    /* Gives the operator that it is on as a graph for a batch, and where each result has the batch, or -1.
     * NULL says to batch the operator's body. It may run the user's code. */
    const graph *(*batch)(const attachment *self, const batch_request *asked, int *result_axes);
    const attachment *(*copy)(const attachment *self); /* one that does the same */
    const attachment *inner;                           /* whose rule it transforms, or NULL */
};

/* custom_call
 *   operands  arguments..., values that the function or its rule closes over...
 *   function  (operands...) -> results...
 *   rule      (operands..., a tangent for each argument...) -> (results..., their tangents...)
 *
 * It has either the rule or an attachment. A reverse rule is a linear_call inside the rule. */
enum { CALL_FUNCTION, CALL_RULE };

typedef struct custom_form {
    const char *name; /* for messages */
    int arguments;
    const graph *function, *rule;
    const attachment *attached;
} custom_form;

node build_custom_call(builder *b, custom_form form, const node *operands);
custom_form custom_form_of(const node_data *call);

/* linear_call: a map that is taken to be linear, and whose transpose is given.
 *   operands  fixed..., tangents...
 *   forward   (fixed..., tangents...) -> results...
 *   reverse   (fixed..., a cotangent for each result...) -> (one for each tangent...)
 *
 * Without `forward`, it computes the transpose of `reverse`. */
typedef struct linear_form {
    int fixed;
    const graph *forward, *reverse;
} linear_form;

node build_linear_call(builder *b, linear_form form, const node *operands);
linear_form linear_form_of(const node_data *call);

/* A linear_call with an attachment and no bodies stands for a part of a rule that failed. It vanishes if its
 * results are unused or its tangents are zero, and any other use of it fails likewise. The first `fixed`
 * of its operands are those of the custom_call, so a derivative of it by them fails too. */
node build_failed_call(builder *b, const attachment *failed, int fixed, int count, const node *operands,
                       int result_count, const type *results);
static inline bool is_failed_call(const node_data *n) { return n->op == OP_linear_call && n->attached; }

enum { ATTACHED_FAMILIES = 1U << FAMILY_CALL | 1U << FAMILY_OPERATOR | 1U << FAMILY_CALLBACK };

/* The graph, or a node's bodies, with each compound node of these families, at any depth, replaced by what
 * `replace` builds: a compound node or a tuple. That node's own bodies are left to it. */
typedef node node_replacer(builder *b, const node_data *n, const node *operands, void *context);
const graph *replace_nodes(const graph *g, unsigned families, node_replacer *replace, void *context);
node_data with_nodes_replaced(node_data n, unsigned families, node_replacer *replace, void *context);

/* A tuple of what a graph gives for these operands, with the types of the node's results. */
node build_results_of_body(builder *b, const node_data *n, const graph *body, const node *operands);

/* The graph for whoever keeps it beyond a call. Each attachment is a copy with no other holder, so a host's
 * collector can be shown what it keeps alive, and no attachment ever comes to hold itself. */
const graph *graph_to_keep(const graph *g);

#endif
