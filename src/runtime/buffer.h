/* Counted blocks of memory for elements, and the bounded cache that recycles the large ones. */
#ifndef LW_RUNTIME_BUFFER_H
#define LW_RUNTIME_BUFFER_H

#include "base/memory.h"

typedef struct buffer {
    counted counted;
    void *data;    /* never NULL */
    bool borrowed; /* the memory is the caller's, for one call */
    void *block;   /* the allocation that holds the data, unless that is borrowed or follows this header */
    size_t capacity;
} buffer;

/* The data is aligned to 64 bytes, and not cleared. NULL if there is no memory for it. */
buffer *buffer_try_new(size_t bytes);
buffer *buffer_borrow(const void *data);

void buffer_cache_clear(void);

#endif
