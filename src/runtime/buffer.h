/* Large counted blocks of memory, and the bounded cache that recycles them. */
#ifndef LW_RUNTIME_BUFFER_H
#define LW_RUNTIME_BUFFER_H

#include "base/memory.h"

typedef struct buffer {
    counted counted;
    void *data;
    void *block; /* the allocation that holds the data */
    size_t capacity;
} buffer;

/* The data is aligned to a cache line, and not cleared. NULL if there is no memory for it. */
buffer *buffer_try_new(size_t bytes);

void buffer_cache_clear(void);

#endif
