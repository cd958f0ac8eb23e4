/* Sharing, tiering, and faults of the compiler and the cache. The environment is read once and each warning
 * is given once, so every scenario runs in a process of its own, with its own folders. */
#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/settings.h"
#include "kernel/builder.h"
#include "runtime/executable.h"
#include "support/check.h"

enum { LANES = 1001, ROOM = 1 << 18, PATIENCE_SECONDS = 30 };

static const char *sandbox;

static const char *inside(const char *name) { return format("%s/%s", sandbox, name); }

/* The compiler is a script that counts its runs and then does as it is told. */
static void use_compiler(const char *command) {
    const char *script = format("#!/bin/sh\nprintf x >> %s\n%s\n", inside("runs"), command);
    unlink(inside("compiler"));
    ENSURE(write_file(inside("compiler"), (blob){script, strlen(script)}) &&
           chmod(inside("compiler"), 0700) == 0);
    setenv("LANEWISE_CC", inside("compiler"), 1);
}

static void in_sandbox(void (*body)(void)) {
    sandbox = mkdtemp((char *)format("/tmp/lanewise-test-XXXXXX"));
    ENSURE(sandbox && make_folders(inside("temporary")));
    setenv("LANEWISE_CACHE_DIR", inside("cache"), 1);
    setenv("TMPDIR", inside("temporary"), 1);
    setenv("LANEWISE_BACKEND", "auto", 1);
    use_compiler("exec cc \"$@\"");
    body();
    CHECK(list_folder(inside("temporary")).count == 0);
    folder_listing cache = list_folder(inside("cache"));
    for (int i = 0; i < cache.count; i++)
        CHECK(strstr(cache.items[i].name, ".kernel") || strcmp(cache.items[i].name, "hints") == 0);
    remove_folder(inside("cache"));
    remove_folder(inside("temporary"));
    CHECK(remove_folder(sandbox));
}

#define SCENARIO(name)                                                                                       \
    static void name##_scenario(void);                                                                       \
    TEST(name) { in_sandbox(name##_scenario); }                                                              \
    static void name##_scenario(void)

static int compiler_runs(void) { return (int)read_file(inside("runs")).size; }

static pid_t start_process(void (*body)(void)) {
    fflush(NULL);
    pid_t child = fork();
    if (child) return child;
    alarm(4 * PATIENCE_SECONDS);
    ENSURE(freopen(inside(format("errors-%d", getpid())), "w", stderr));
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) {
        fputs(guard.failure.message, stderr);
        exit(1);
    }
    body();
    trap_leave(&guard);
    exit(0);
}

/* Its standard error, where failed checks go too, must be empty or else one warning that holds `warning`. */
static void end_process(pid_t child, const char *warning) {
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    blob errors = read_file(inside(format("errors-%d", child)));
    bool as_expected = !warning ? errors.size == 0
                                : strstr(errors.bytes, warning) &&
                                      strchr(errors.bytes, '\n') == errors.bytes + errors.size - 1;
    CHECK_THAT(as_expected, "expected %s, found: %s", warning ? warning : "silence", errors.bytes);
}

static void in_process(void (*body)(void), const char *warning) { end_process(start_process(body), warning); }

static const kernel *scaling_kernel(int factor) {
    kbuilder *b = kbuilder_new(false, false);
    int in = k_port(b, (port){LW_F64, PORT_IN, 1, -1}), out = k_port(b, (port){LW_F64, PORT_OUT, 1, -1});
    kvalue first = k_int(b, LW_I64, 0);
    k_store(b, out, first, k_mul(b, k_sqrt(b, k_load(b, in, first)), k_real(b, LW_F64, factor)));
    return kbuilder_finish(b);
}

static executable *scaling(int factor) { return executable_for(scaling_kernel(factor)); }

static void check_scales(executable *code, int factor) {
    alignas(SCRATCH_ALIGNMENT) char room[ROOM];
    double in[LANES], out[LANES];
    for (int i = 0; i < LANES; i++) in[i] = i * i;
    CHECK(executable_scratch_bytes(code, LANES) <= sizeof room);
    executable_run(code, &(launch){(void *[]){in, out}, NULL, room, .end = LANES});
    int wrong = 0;
    for (int i = 0; i < LANES; i++) wrong += out[i] != i * factor;
    CHECK(wrong == 0);
}

static void check_two_kernels(bool native) {
    executable *codes[] = {scaling(2), scaling(3), scaling(2)};
    executables_compile(codes, COUNT_OF(codes));
    executables_compile(codes, COUNT_OF(codes));
    for (int i = 0; i < COUNT_OF(codes); i++) {
        CHECK(executable_is_native(codes[i]) == native);
        check_scales(codes[i], 2 + i % 2);
    }
}

static void goes_native(void) { check_two_kernels(true); }

static void stays_interpreted(void) { check_two_kernels(false); }

static bool in_time(int64_t start) { return nanoseconds() - start < (int64_t)PATIENCE_SECONDS * 1000000000; }

static void run_until_native(executable *code, int factor) {
    for (int64_t start = nanoseconds(); !executable_is_native(code) && in_time(start);)
        check_scales(code, factor);
    CHECK(executable_is_native(code));
    check_scales(code, factor);
}

static void gives_up_for_native_code(void) {
    kbuilder *b = kbuilder_new(true, false);
    int in = k_port(b, (port){LW_I64, PORT_IN, 0, -1}), out = k_port(b, (port){LW_I64, PORT_OUT, 0, -1});
    kvalue first = k_int(b, LW_I64, 0), total = k_variable(b, first), loop = k_loop(b, k_load(b, in, first));
    k_set(b, total, k_add(b, k_get(b, total), loop));
    k_end(b, loop);
    k_store(b, out, first, k_get(b, total));
    executable *code = executable_for(kbuilder_finish(b));

    alignas(SCRATCH_ALIGNMENT) char room[ROOM];
    int64_t steps = INT64_MAX, sum = 0;
    launch call = {(void *[]){&steps, &sum}, NULL, room, .end = 1};
    CHECK(!executable_run(code, &call) && executable_is_native(code));
    steps = 1000;
    CHECK(executable_run(code, &call) && sum == 499500);
}

SCENARIO(one_long_run_starts_the_compiler_and_gives_up_when_it_is_done) {
    in_process(gives_up_for_native_code, NULL);
}

static void run_until_compiling(executable *code, int factor) {
    for (int64_t start = nanoseconds(); access(inside("started"), F_OK) != 0 && in_time(start);)
        check_scales(code, factor);
}

static void share_and_forget(void) {
    for (int round = 0; round < 2; round++) {
        trap guard;
        trap_enter(&guard);
        if (CAUGHT(&guard)) abort();
        executable *code = scaling(2);
        CHECK(code == scaling(2) && code != scaling(3));
        CHECK(!executable_is_native(code));
        executables_compile(&code, 1);
        CHECK(executable_is_native(code));
        trap_leave(&guard);
    }
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[1024]; maps && fgets(line, sizeof line, maps);) CHECK(!strstr(line, sandbox));
    if (maps) fclose(maps);
}

SCENARIO(equal_kernels_share_code_that_dies_with_them) {
    in_process(share_and_forget, NULL);
    CHECK(compiler_runs() == 1);
}

/* On a busy machine, the last run may be held up for long enough to count as hot. */
static void run_briefly(void) {
    executable *code = scaling(2);
    int64_t start = nanoseconds();
    while (nanoseconds() - start < 20000000) check_scales(code, 2);
    bool held_up = nanoseconds() - start >= 40000000;
    usleep(200000);
    CHECK(held_up || compiler_runs() == 0);
}

static void get_hot(void) { run_until_native(scaling(2), 2); }

SCENARIO(only_hot_kernels_compile) {
    in_process(run_briefly, NULL);
    in_process(get_hot, NULL);
    int runs = compiler_runs();
    in_process(get_hot, NULL);
    CHECK(runs > 0 && compiler_runs() == runs);
}

static void switch_back_ends(void) {
    lw_set_backend(LW_BACKEND_INTERPRETER);
    stays_interpreted();
    CHECK(compiler_runs() == 0);
    lw_set_backend(LW_BACKEND_AUTO);
    goes_native();
    lw_set_backend(LW_BACKEND_INTERPRETER);
    stays_interpreted();
}

SCENARIO(the_interpreter_can_be_chosen) { in_process(switch_back_ends, NULL); }

SCENARIO(a_changed_compiler_compiles_again) {
    in_process(goes_native, NULL);
    use_compiler("exec cc -DCHANGED \"$@\"");
    in_process(goes_native, NULL);
    CHECK(compiler_runs() == 4);
}

SCENARIO(faulty_compilers_leave_the_interpreter_and_one_warning) {
    setenv("LANEWISE_CC", inside("missing"), 1);
    in_process(stays_interpreted, "no C compiler");
    use_compiler("printf 'bad mood' >&2; exit 3");
    in_process(stays_interpreted, "status 3: bad mood");
    use_compiler("kill -9 $$");
    in_process(stays_interpreted, "signal 9");
    use_compiler("exit 0");
    in_process(stays_interpreted, "made no library");
    use_compiler("cc \"$@\" && truncate -s 2000 \"$3\"");
    in_process(stays_interpreted, "made no library");
    use_compiler("exec cc -Dlanewise_kernel=other \"$@\"");
    in_process(stays_interpreted, "holds no kernel");
}

static void ignore_children(void) {
    signal(SIGCHLD, SIG_IGN);
    goes_native();
}

SCENARIO(the_host_may_ignore_its_children) { in_process(ignore_children, NULL); }

SCENARIO(an_unusable_cache_still_gives_native_code) {
    setenv("LANEWISE_CACHE_DIR", inside("compiler/cache"), 1);
    in_process(goes_native, "cache cannot be used");
    setenv("LANEWISE_CACHE_DIR", "/proc/self", 1);
    in_process(goes_native, "cache cannot be used");
    setenv("LANEWISE_CACHE_DIR", inside("cache"), 1);
    CHECK(make_folders(inside("cache")) && chmod(inside("cache"), 0777) == 0);
    in_process(goes_native, "other users can write");
    CHECK(list_folder(inside("cache")).count == 0);
}

/* Containers usually mount /dev/shm noexec. */
SCENARIO(an_unusable_temporary_folder_is_passed_over) {
    setenv("TMPDIR", inside("missing"), 1);
    in_process(goes_native, NULL);
    setenv("TMPDIR", "/dev/shm", 1);
    in_process(goes_native, NULL);
}

SCENARIO(damaged_entries_are_rebuilt) {
    in_process(goes_native, NULL);
    CHECK(unlink(inside("cache/hints")) == 0);
    folder_listing entries = list_folder(inside("cache"));
    ENSURE(entries.count == 2);
    const char *first = inside(format("cache/%s", entries.items[0].name));
    const char *second = inside(format("cache/%s", entries.items[1].name));
    CHECK(truncate(first, 0) == 0 && truncate(second, entries.items[1].size / 2) == 0);
    in_process(goes_native, "damaged");
    CHECK(rename(first, second) == 0); /* whole, but another kernel's */
    in_process(goes_native, "damaged");
    in_process(goes_native, NULL);
    CHECK(compiler_runs() == 6);
}

SCENARIO(processes_share_a_cache) {
    pid_t children[4];
    for (int i = 0; i < COUNT_OF(children); i++) children[i] = start_process(goes_native);
    for (int i = 0; i < COUNT_OF(children); i++) end_process(children[i], NULL);
    CHECK(unlink(inside("cache/hints")) == 0 && list_folder(inside("cache")).count == 2);
}

static void *churn(void *unused) {
    for (int round = 0; round < 40; round++) {
        trap guard;
        trap_enter(&guard);
        if (CAUGHT(&guard)) abort();
        executable *code = scaling(2 + round % 2);
        if (round % 3 == 0) executables_compile(&code, 1);
        check_scales(code, 2 + round % 2);
        trap_leave(&guard);
    }
    return unused;
}

static void churn_in_threads(void) {
    pthread_t threads[4];
    for (int i = 0; i < COUNT_OF(threads); i++) CHECK(pthread_create(&threads[i], NULL, churn, NULL) == 0);
    for (int i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
}

SCENARIO(threads_make_run_and_drop_executables) {
    in_process(churn_in_threads, NULL);
    CHECK(compiler_runs() == 2);
}

static void fork_while_compiling(void) {
    executable *code = scaling(2);
    run_until_compiling(code, 2);
    pid_t child = fork();
    if (!child) {
        executables_compile(&code, 1);
        check_scales(code, 2);
        _exit(!executable_is_native(code));
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(write_file(inside("proceed"), (blob){"", 0}));
    run_until_native(code, 2);
}

SCENARIO(both_sides_of_a_fork_finish_compiling) {
    use_compiler(
        format("cd %s; [ -e started ] || { : > started; until [ -e proceed ]; do sleep 0.01; done; }\n"
               "exec cc \"$@\"",
               sandbox));
    in_process(fork_while_compiling, NULL);
}

static void exit_while_compiling(void) { run_until_compiling(scaling(2), 2); }

/* Every descendant holds the pipe open, so it ends only when they all have. */
SCENARIO(exit_stops_the_compiler_and_its_children) {
    int ends[2];
    ENSURE(pipe(ends) == 0);
    use_compiler(
        format(": > \"$TMPDIR/litter\"; sleep %d & : > %s; wait", 2 * PATIENCE_SECONDS, inside("started")));
    int64_t start = nanoseconds();
    in_process(exit_while_compiling, NULL);
    close(ends[1]);
    CHECK(read(ends[0], &(char){0}, 1) == 0 && in_time(start) && compiler_runs() == 1);
    close(ends[0]);
}

static atomic_int allocations_left = -1, allocations_live;

static void *rationed_allocate(size_t bytes) {
    if (atomic_fetch_sub(&allocations_left, 1) == 0) return NULL;
    allocations_live++;
    return malloc(bytes);
}

static void counted_deallocate(void *memory) {
    allocations_live--;
    free(memory);
}

static bool compiles_with_failure_at(const kernel *k, int allocation) {
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) return false;
    allocations_left = allocation;
    executable *code = executable_for(k);
    executables_compile(&code, 1);
    bool spared = atomic_exchange(&allocations_left, -1) >= 0;
    check_scales(code, 2);
    CHECK(executable_is_native(code) == spared);
    trap_leave(&guard);
    return spared;
}

static void run_out_of_memory(void) {
    lw_set_host(&(lw_host){sizeof(lw_host), .allocate = rationed_allocate, .deallocate = counted_deallocate});
    const kernel *k = scaling_kernel(2);
    int before = allocations_live;
    for (int allocation = 0; !compiles_with_failure_at(k, allocation); allocation++)
        CHECK(allocations_live == before);
    executable *code = scaling(3);
    allocations_left = 1; /* only the background allocates from here on */
    run_until_native(code, 3);
    CHECK(allocations_left < 0);
}

SCENARIO(each_allocation_may_fail) { in_process(run_out_of_memory, NULL); }
