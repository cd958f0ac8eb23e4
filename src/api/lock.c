/* The lock of this layer. */
#include "api/lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void api_lock(void) { pthread_mutex_lock(&mutex); }

void api_unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(api_lock, api_unlock, api_unlock);
}
