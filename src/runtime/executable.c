/* Executables: the registry that shares them, and tiering from the interpreter to native code. */
#include "runtime/executable.h"

#include <pthread.h>
#include <stdio.h>

#include "backend/c/cache.h"
#include "backend/c/native.h"
#include "backend/interp/interpreter.h"
#include "base/error.h"
#include "base/pool.h"
#include "base/settings.h"

enum {
    BUCKETS = 1024,
    LONGEST_COMPILED = 200000 /* instructions; more would take the compiler minutes and gigabytes */
};

/* How hard we have tried, or mean to try, to get native code. */
typedef enum effort { EFFORT_NONE, EFFORT_CACHE, EFFORT_COMPILER } effort;

/* The nanoseconds of interpreting, summed over threads, that earn each effort. Compiling is earned at about
 * half its cost, since it runs beside the caller; but never so soon that it slows one short call. */
static const struct {
    int64_t fixed, per_instruction;
} prices[] = {[EFFORT_CACHE] = {1000000, 2000}, [EFFORT_COMPILER] = {40000000, 50000}};

struct executable {
    counted counted;
    const kernel *kernel;
    const interpreter *interpreter;
    size_t native_scratch_bytes;
    _Atomic(kernel_function *) native;
    _Atomic int64_t interpreted_nanoseconds;
    atomic_bool hint_read;
    _Atomic effort wanted; /* this and the rest change under the lock */
    effort tried;
    bool building;
    void *library;
    executable *next;
};

/* The registry holds no references. It is also the background's list of work: whatever wants more effort
 * than has been tried. The background thread exists only while there is some. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t build_ended = PTHREAD_COND_INITIALIZER;
static executable *registry[BUCKETS];
static bool background_running;

static void take_lock(void) { pthread_mutex_lock(&lock); }

static void drop_lock(void) { pthread_mutex_unlock(&lock); }

/* The threads that were building are gone. What is still hot asks again when it next runs. */
static void after_fork_in_child(void) {
    for (int i = 0; i < BUCKETS; i++)
        for (executable *code = registry[i]; code; code = code->next) {
            code->building = false;
            code->wanted = code->tried;
        }
    background_running = false;
    pthread_cond_init(&build_ended, NULL);
    drop_lock();
}

static void start_once(void) {
    system_start();
    pthread_atfork(take_lock, drop_lock, after_fork_in_child);
}

static executable **bucket_of(const kernel *k) { return &registry[k->hash % BUCKETS]; }

/* An executable stays listed for a moment after its last reference has gone. */
static bool retain_if_alive(executable *code) {
    int references = atomic_load(&code->counted.references);
    while (references > 0)
        if (atomic_compare_exchange_weak(&code->counted.references, &references, references + 1)) return true;
    return false;
}

static void executable_finish(void *object) {
    executable *code = object;
    take_lock();
    executable **link = bucket_of(code->kernel);
    while (*link && *link != code) link = &(*link)->next;
    if (*link) *link = code->next;
    drop_lock();
    library_close(code->library);
    release(code->interpreter);
    release(code->kernel);
}

/* A new reference to the executable listed for this kernel. If there is none, lists `fresh`, if given. */
static executable *find_or_list(const kernel *k, executable *fresh) {
    take_lock();
    executable **bucket = bucket_of(k), *found = *bucket;
    while (found &&
           !(found->kernel->hash == k->hash && kernel_equal(found->kernel, k) && retain_if_alive(found)))
        found = found->next;
    if (!found && fresh) {
        fresh->next = *bucket;
        found = *bucket = retain(fresh);
    }
    drop_lock();
    return found;
}

executable *executable_for(const kernel *k) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    executable *known = find_or_list(k, NULL);
    if (known) return arena_adopt(scratch(), known);

    chosen_backend(); /* its first call may warn, which executable_run must not */
    executable *code = counted_new(sizeof *code, executable_finish);
    code->kernel = retain(k);
    code->interpreter = retain(interpreter_new(k));
    if (k->count <= LONGEST_COMPILED)
        code->native_scratch_bytes = emitted_scratch_bytes(k, current_target());
    else
        code->wanted = code->tried = EFFORT_COMPILER;
    if (debugging("source")) fputs(executable_source(code), stderr);
    return arena_adopt(scratch(), find_or_list(k, code));
}

const kernel *executable_kernel(const executable *code) { return code->kernel; }

const char *executable_source(const executable *code) { return emit_source(code->kernel, current_target()); }

size_t executable_scratch_bytes(const executable *code, int64_t lanes) {
    size_t interpreted = interpreter_scratch_bytes(code->interpreter, lanes);
    return MAX(interpreted, code->native_scratch_bytes);
}

/* Returns false if memory ran out, which says nothing about whether a later try would work. */
static bool try_obtain(const executable *code, effort level, native_code *result) {
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) return false;
    *result = native_obtain(executable_source(code), code->kernel->hash, current_target(),
                            level == EFFORT_COMPILER);
    trap_leave(&guard);
    return true;
}

/* The caller holds a reference and the lock, which this drops while it works. */
static void build(executable *code, effort level) {
    native_code result = {0};
    code->building = true;
    drop_lock();
    bool finished = try_obtain(code, level, &result);
    take_lock();
    code->building = false;
    if (finished) {
        code->tried = result.run ? EFFORT_COMPILER : level;
        code->wanted = MAX(code->wanted, code->tried);
        code->library = result.library;
        atomic_store_explicit(&code->native, result.run, memory_order_release);
    } else {
        code->wanted = code->tried;
        code->interpreted_nanoseconds = 0;
    }
    pthread_cond_broadcast(&build_ended);
}

/* A new reference to something that wants work. Looks in the cache are quick, so they go first. */
static executable *next_wanting(void) {
    for (effort level = EFFORT_CACHE; level <= EFFORT_COMPILER; level++)
        for (int i = 0; i < BUCKETS; i++)
            for (executable *code = registry[i]; code; code = code->next)
                if (code->wanted == level && code->tried < level && !code->building && retain_if_alive(code))
                    return code;
    return NULL;
}

static void *work_in_background(void *unused) {
    take_lock();
    for (executable *code = NULL; (code = next_wanting());) {
        build(code, code->wanted);
        drop_lock();
        release(code);
        take_lock();
    }
    background_running = false;
    drop_lock();
    return unused;
}

static effort effort_earned(const executable *code, int64_t spent) {
    effort level = EFFORT_COMPILER;
    while (level > EFFORT_NONE &&
           spent < prices[level].fixed + prices[level].per_instruction * code->kernel->count)
        level--;
    return level;
}

static void count_interpreting(executable *code, int64_t elapsed) {
    effort earned = effort_earned(code, atomic_fetch_add(&code->interpreted_nanoseconds, elapsed) + elapsed);
    if (earned <= code->wanted || pthread_mutex_trylock(&lock) != 0) return; /* the next run will ask */
    if (!background_running) background_running = start_thread(work_in_background, NULL);
    if (background_running)
        code->wanted = MAX(code->wanted, earned);
    else
        code->interpreted_nanoseconds = 0;
    drop_lock();
}

kernel_function *executable_native(const executable *code) {
    if (chosen_backend() == LW_BACKEND_INTERPRETER) return NULL;
    return atomic_load_explicit(&code->native, memory_order_acquire);
}

bool executable_is_native(const executable *code) { return executable_native(code) != NULL; }

static bool earns(const executable *code) {
    return code->wanted != EFFORT_COMPILER && chosen_backend() != LW_BACKEND_INTERPRETER;
}

void executable_count(executable *code, int64_t elapsed) {
    if (earns(code)) count_interpreting(code, elapsed);
}

typedef struct interpretation {
    executable *code;
    const launch *call;
    int64_t counted_until; /* 0 if its time can earn nothing more */
} interpretation;

static void count_so_far(interpretation *run) {
    if (!run->counted_until) return;
    int64_t now = nanoseconds();
    count_interpreting(run->code, now - run->counted_until);
    run->counted_until = now;
}

static bool should_give_up(void *context) {
    interpretation *run = context;
    count_so_far(run);
    return executable_is_native(run->code) || (run->call->poll && run->call->poll(run->call->poll_context));
}

bool executable_run(executable *code, const launch *call) {
    kernel_function *native = executable_native(code);
    if (native) return native(call);
    interpretation run = {code, call, earns(code) ? nanoseconds() : 0};
    launch watched = *call;
    watched.poll = should_give_up;
    watched.poll_context = &run;
    bool finished = interpreter_run(code->interpreter, &watched);
    count_so_far(&run);
    return finished;
}

bool executable_run_as_is(const executable *code, const launch *call) {
    kernel_function *native = executable_native(code);
    return native ? native(call) : interpreter_run(code->interpreter, call);
}

void executables_load(executable *const *codes, int count) {
    for (int i = 0; i < count && chosen_backend() == LW_BACKEND_AUTO; i++) {
        if (codes[i]->wanted != EFFORT_NONE || atomic_exchange(&codes[i]->hint_read, true)) continue;
        if (!cache_has_hint(codes[i]->kernel->hash)) continue;
        take_lock();
        if (codes[i]->tried == EFFORT_NONE && !codes[i]->building) {
            build(codes[i], EFFORT_CACHE);
            codes[i]->wanted = codes[i]->tried; /* the background passed over what was asked meanwhile */
        }
        drop_lock();
    }
}

static void compile_one(void *codes, int index, int worker) {
    (void)worker;
    executable *code = ((executable *const *)codes)[index];
    take_lock();
    while (code->building) pthread_cond_wait(&build_ended, &lock);
    if (code->tried < EFFORT_COMPILER) build(code, EFFORT_COMPILER);
    drop_lock();
}

void executables_compile(executable *const *codes, int count) {
    if (chosen_backend() == LW_BACKEND_INTERPRETER) return;
    int ready = 0;
    while (ready < count && executable_is_native(codes[ready])) ready++;
    if (ready < count) {
        int workers = lw_threads();
        void *paused = host_pause();
        pool_run(count - ready, workers, compile_one, (void *)(codes + ready));
        host_resume(paused);
    }
    executables_report();
}

void executables_report(void) { native_report(); }
