/* Obtaining native code, and getting by when the compiler or the cache is at fault. */
#include "backend/c/native.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "backend/c/cache.h"
#include "backend/c/digest.h"
#include "base/settings.h"
#include "base/text.h"

enum { CACHE_BYTES = 64 << 20, TEMPORARY_PLACES = 4 };

static const int64_t RETRY_NANOSECONDS = 10000000000;

typedef enum fault { NO_COMPILER, BUILD_FAILED, CACHE_UNUSABLE, CACHE_DAMAGED, FAULT_COUNT } fault;

static const char *const consequences[FAULT_COUNT] = {
    [NO_COMPILER] = "no C compiler was found, so kernels will be interpreted, which is slower",
    [BUILD_FAILED] = "a kernel could not be compiled, so it will be interpreted, which is slower",
    [CACHE_UNUSABLE] = "the kernel cache cannot be used, so each process will compile its kernels again",
    [CACHE_DAMAGED] = "the kernel cache held a damaged entry, which will be rebuilt",
};

/* Sets of faults: those that have happened, and those whose details await reporting. */
static atomic_uint faults_seen, faults_waiting;
static char details[FAULT_COUNT][800];

static void note(fault cause, const char *detail) {
    if (atomic_fetch_or(&faults_seen, 1U << cause) & 1U << cause) return;
    snprintf(details[cause], sizeof details[cause], "%s", detail);
    atomic_fetch_or(&faults_waiting, 1U << cause);
}

void native_report(void) {
    if (!atomic_load_explicit(&faults_waiting, memory_order_relaxed)) return;
    unsigned waiting = atomic_exchange(&faults_waiting, 0);
    for (int cause = 0; cause < FAULT_COUNT; cause++)
        if (waiting & 1U << cause) warn("%s (%s)", consequences[cause], details[cause]);
}

/* Any of these may be missing, unwritable or mounted noexec. */
static workspace *temporary_workspace(int place) {
    const char *unused = NULL, *usual[TEMPORARY_PLACES - 1] = {system_variable("TMPDIR"), "/tmp", "/dev/shm"};
    return workspace_new(place < COUNT_OF(usual) ? usual[place] : cache_folder(&unused));
}

/* It maps a private copy, so nothing that later happens to the cache can reach running code. The loader
 * takes two libraries with one path to be the same, hence the digest in the name. */
native_code native_load(blob library, const char **problem) {
    const char *name = format("%s.so", digest(library));
    *problem = "no temporary folder can be written";
    for (int place = 0; place < TEMPORARY_PLACES; place++) {
        const workspace *folder = temporary_workspace(place);
        if (!folder) continue;
        const char *path = workspace_path(folder, name);
        void *handle = write_file(path, library) ? library_open(path, problem) : NULL;
        if (!handle) continue;
        native_code loaded = {(kernel_function *)dlsym(handle, KERNEL_SYMBOL), handle};
        if (loaded.run) return loaded;
        library_close(handle);
        *problem = "the library holds no kernel";
        break;
    }
    return (native_code){0};
}

/* It works in the cache where it can, because there cache_trim clears up after a killed process. If the
 * compiler soon fails there, the disk may be full, so it gets one more try elsewhere. */
static blob compile(const toolchain *tools, const char *cache, const char *code) {
    const char *problem = "has no folder to work in";
    int64_t start = nanoseconds();
    workspace *folder = workspace_new(cache);
    blob library = folder ? toolchain_compile(tools, folder, code, &problem) : (blob){0};
    if (library.bytes) return library;
    folder = NULL;
    bool soon = nanoseconds() - start < RETRY_NANOSECONDS;
    for (int place = 0; soon && place < TEMPORARY_PLACES && !folder; place++)
        folder = temporary_workspace(place);
    if (folder) library = toolchain_compile(tools, folder, code, &problem);
    if (!library.bytes) note(BUILD_FAILED, format("%s %s", tools->program, problem));
    return library;
}

static void keep(const char *cache, const char *key, blob library) {
    if (cache_put(cache, key, library))
        cache_trim(cache, CACHE_BYTES);
    else
        note(CACHE_UNUSABLE, format("%s: %s", cache, strerror(errno)));
}

native_code native_obtain(const char *code, uint64_t hash, const target *cpu, bool may_compile) {
    const char *name = system_variable("LANEWISE_CC"), *problem = NULL;
    toolchain tools = toolchain_find(name, cpu);
    if (!tools.program) {
        if (may_compile)
            note(NO_COMPILER, name ? format("LANEWISE_CC is '%s'", name)
                                   : "put cc, gcc or clang on the PATH, or set LANEWISE_CC");
        return (native_code){0};
    }
    const char *recipe = format("%s\n%s", tools.identity, code);
    const char *key = digest((blob){recipe, strlen(recipe)}), *cache = cache_folder(&problem);
    bool damaged = false;
    blob library = cache ? cache_get(cache, key, &damaged) : (blob){0};
    if (damaged) note(CACHE_DAMAGED, cache);
    if (!library.bytes && may_compile) {
        library = compile(&tools, cache, code);
        if (library.bytes && cache) keep(cache, key, library);
        if (library.bytes && !cache) note(CACHE_UNUSABLE, problem);
    }
    if (!library.bytes) return (native_code){0};
    if (cache) cache_add_hint(cache, hash);
    native_code loaded = native_load(library, &problem);
    if (!loaded.run) note(BUILD_FAILED, problem);
    return loaded;
}
