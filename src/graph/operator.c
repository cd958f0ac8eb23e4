/* Making the nodes of users' operators. */
#include "graph/operator.h"

#include <string.h>

#include "graph/rules.h"

node build_operator(builder *b, const char *name, const graph *body, const attachment *batching,
                    const node *operands) {
    type *results = NULL;
    node_data n = over_bodies(OP_operator, &body, 1, operands, &results);
    n.attached = batching;
    n.data = name;
    n.data_size = strlen(name) + 1;
    return build_compound(b, n);
}

node build_callback(builder *b, callback_form form, const node_data *model, const node *operands) {
    return build_compound(b, (node_data){.op = OP_callback,
                                         .operand_count = model->operand_count,
                                         .operands = operands,
                                         .parameter_count = 2,
                                         .parameters = (expr[]){expr_int(form.number), expr_int(form.looped)},
                                         .data = form.name,
                                         .data_size = strlen(form.name) + 1,
                                         .result_count = model->result_count,
                                         .results = model->results,
                                         .attached = form.attached});
}

callback_form callback_form_of(const node_data *callback) {
    return (callback_form){callback->data, callback->attached, (int)callback->parameters[0].value,
                           callback->parameters[1].value};
}
