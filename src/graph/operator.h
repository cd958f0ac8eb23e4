/* The nodes of users' operators: a body with a batching rule of its own, and a call of opaque code. */
#ifndef LW_GRAPH_OPERATOR_H
#define LW_GRAPH_OPERATOR_H

#include "graph/call.h"

enum { OPERATOR_FAMILIES = 1U << FAMILY_OPERATOR | 1U << FAMILY_CALLBACK };

/* operator: computes its body, but is batched by its attachment. None is ever planned. */
node build_operator(builder *b, const char *name, const graph *body, const attachment *batching,
                    const node *operands);

/* What an attachment is asked to batch. The types are those of one sample. */
struct batch_request {
    int operand_count, result_count;
    const type *operands, *results;
    const int *axes; /* of the operands; -1 for one that is not batched */
    expr size;
};

/* callback: runs the user's code on its operands. While it is transformed, its attachment says which code.
 * In a graph that is to run it has a number instead, so that plans and their caches hold nothing of the
 * user's. */
typedef struct callback_form {
    const char *name;
    const attachment *attached;
    int number;
    bool looped; /* it runs once for each sample of a batch, for want of a rule */
} callback_form;

/* `model` gives the count of operands, and the results. */
node build_callback(builder *b, callback_form form, const node_data *model, const node *operands);
callback_form callback_form_of(const node_data *callback);

#endif
