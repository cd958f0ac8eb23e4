/* The one lock of this layer, over the spare slots and the caches of jit. It survives fork.
 *
 * It is held for a few pointer moves: never across an allocation, a release, a callback or a failure. */
#ifndef LW_API_LOCK_H
#define LW_API_LOCK_H

void api_lock(void);
void api_unlock(void);

#endif
