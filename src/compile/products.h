/* Product steps: a contraction, with the pointwise statements that follow it as its epilogue. */
#ifndef LW_COMPILE_PRODUCTS_H
#define LW_COMPILE_PRODUCTS_H

#include "compile/contraction.h"

typedef struct product_array {
    int statement; /* or PRODUCT_BLOCK */
    layout at;
} product_array;

typedef struct product {
    lw_dtype dtype;
    expr extents[PRODUCT_AXES];
    const kernel *epilogue;     /* or NULL */
    LIST(product_array) arrays; /* in the order of a product_step's */
} product;

/* Makes a step of each contraction that is `chosen`, and sets `product` in the statements that it computes.
 * The steps can run in the order of their numbers. Number n is item n - 1. */
const product *form_products(statements *all, const bool *chosen);

#endif
