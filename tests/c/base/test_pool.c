/* The thread pool. */
#include <fenv.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/pool.h"
#include "support/check.h"

enum { TASKS = 200, WORKERS = 7 };

typedef struct tally {
    atomic_int runs[TASKS], inside[WORKERS];
} tally;

static void count_run(void *context, int index, int worker) {
    tally *t = context;
    CHECK(worker < WORKERS && atomic_fetch_add(&t->inside[worker], 1) == 0);
    atomic_fetch_add(&t->runs[index], 1);
    atomic_fetch_sub(&t->inside[worker], 1);
}

static bool runs_each_once(int workers) {
    tally t = {0};
    pool_run(TASKS, workers, count_run, &t);
    for (int i = 0; i < TASKS; i++)
        if (atomic_load(&t.runs[i]) != 1) return false;
    return true;
}

static void *run_many(void *unused) {
    for (int i = 0; i < 200; i++) CHECK(runs_each_once(1 + i % WORKERS));
    return unused;
}

TEST(every_task_runs_once_with_several_callers) {
    pthread_t callers[3];
    for (int i = 0; i < COUNT_OF(callers); i++) pthread_create(&callers[i], NULL, run_many, NULL);
    for (int i = 0; i < COUNT_OF(callers); i++) pthread_join(callers[i], NULL);
}

static void launch_inside(void *context, int index, int worker) {
    (void)context, (void)index, (void)worker;
    CHECK(runs_each_once(WORKERS));
}

TEST(a_launch_inside_a_launch_runs) { pool_run(8, WORKERS, launch_inside, NULL); }

static void expect_nearest(void *context, int index, int worker) {
    (void)context, (void)index, (void)worker;
    volatile float one = 1, tiny = 0x1p-30F;
    CHECK(one + tiny == 1);
}

TEST(tasks_round_to_nearest_and_the_callers_mode_returns) {
    fesetround(FE_UPWARD);
    pool_run(TASKS, WORKERS, expect_nearest, NULL);
    volatile float one = 1, tiny = 0x1p-30F, sum = one + tiny;
    fesetround(FE_TONEAREST);
    CHECK(sum > 1);
}

TEST(a_forked_child_starts_its_own_workers) {
    CHECK(runs_each_once(WORKERS));
    pid_t child = fork();
    if (child == 0) _exit(!runs_each_once(2));
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
}
