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
    const kernel *epilogue; /* or NULL */
    /* If the epilogue only adds the product to an array that lies as the sum does, these are its last two
     * arrays, and the step may add in place instead. */
    bool only_adds;
    LIST(product_array) arrays; /* in the order of a product_step's */
} product;

/* Makes a step of each contraction whose `product` is set, and numbers that in all the statements that it
 * computes. The steps can run in the order of their numbers. Number n is item n - 1. */
product *form_products(statements *all);

#endif
