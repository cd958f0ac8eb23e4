/* The routines of products with AVX-512's width and registers, in generic vectors. Unrolled, these would take
 * long to compile. */
#define VECTOR_BYTES 64
#define MOST_SUMS 24
#define CACHE_BYTES (512 << 10)
#define TARGET
#define PLAIN_LOOPS

#include "backend/product/typed.h"
