/* Settings of the whole process. */
#include "base/settings.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/error.h"

enum { UNREAD = -1 };

static lw_host hooks;
static atomic_bool x64 = true;
static atomic_int backend = UNREAD;

const char *lw_version(void) { return LANEWISE_VERSION; }

void lw_set_x64(bool enabled) { atomic_store(&x64, enabled); }

bool lw_x64(void) { return atomic_load_explicit(&x64, memory_order_relaxed); }

void lw_set_host(const lw_host *given) {
    hooks = (lw_host){0};
    if (given) memcpy(&hooks, given, MIN(given->size, sizeof hooks));
    if (!hooks.allocate || !hooks.deallocate) hooks.allocate = NULL, hooks.deallocate = NULL;
}

const lw_host *host(void) { return &hooks; }

void *host_pause(void) { return hooks.pause ? hooks.pause() : NULL; }

void host_resume(void *paused) {
    if (hooks.resume) hooks.resume(paused);
}

void lw_set_backend(lw_backend chosen) {
    if ((unsigned)chosen <= LW_BACKEND_NATIVE)
        atomic_store(&backend, (int)chosen);
    else
        warn("lw_set_backend: %d is no back end; the setting is unchanged", (int)chosen);
}

static lw_backend backend_of_environment(void) {
    static const char *const names[] = {"auto", "interpreter", "native"};
    const char *name = getenv("LANEWISE_BACKEND");
    if (!name || !*name) return LW_BACKEND_AUTO;
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0) return (lw_backend)i;
    warn("LANEWISE_BACKEND is '%s', not auto, interpreter or native; using auto", name);
    return LW_BACKEND_AUTO;
}

lw_backend chosen_backend(void) {
    int chosen = atomic_load_explicit(&backend, memory_order_relaxed);
    if (chosen == UNREAD) atomic_compare_exchange_strong(&backend, &chosen, (int)backend_of_environment());
    return (lw_backend)atomic_load_explicit(&backend, memory_order_relaxed);
}

bool debugging(const char *stage) {
    const char *stages = getenv("LANEWISE_DEBUG");
    return stages && strstr(stages, stage);
}

int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
