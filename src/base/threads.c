/* How many threads a launch may use. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/settings.h"

enum { MOST_THREADS = 1024 };

static atomic_int thread_count; /* 0 until it is first needed */

static bool read_line(const char *path, char *line, int size) {
    FILE *file = fopen(path, "re");
    if (!file) return false;
    bool found = fgets(line, size, file) != NULL;
    fclose(file);
    return found;
}

static long cpus_in_quota(long quota, long period) {
    return quota > 0 && period > 0 ? (quota + period - 1) / period : MOST_THREADS;
}

/* The tightest quota from this process's control group up to the root, in either version of cgroups. */
static long quota_cpus(void) {
    char group[512] = "", path[600], first[64], second[64];
    long cpus = MOST_THREADS;
    if (read_line("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", first, sizeof first) &&
        read_line("/sys/fs/cgroup/cpu/cpu.cfs_period_us", second, sizeof second))
        cpus = cpus_in_quota(strtol(first, NULL, 10), strtol(second, NULL, 10));
    if (!read_line("/proc/self/cgroup", group, sizeof group) || strncmp(group, "0::", 3) != 0)
        strcpy(group, "0::");
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpu.max", group + 3);
        if (!read_line(path, first, sizeof first)) continue;
        char *rest = NULL;
        long quota = strtol(first, &rest, 10), allowed = cpus_in_quota(quota, strtol(rest, NULL, 10));
        cpus = MIN(cpus, allowed);
    }
    return cpus;
}

static int usable_cpus(void) {
    long cpus = sysconf(_SC_NPROCESSORS_ONLN), quota = quota_cpus();
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus = CPU_COUNT(&allowed);
#endif
    return (int)MAX(1, MIN(cpus, quota));
}

static int default_threads(void) {
    const char *setting = getenv("LANEWISE_THREADS");
    if (!setting || !*setting) return usable_cpus();
    char *rest = NULL;
    long count = strtol(setting, &rest, 10);
    if (!*rest && count > 0) return (int)MIN(count, MOST_THREADS);
    warn("LANEWISE_THREADS is '%s', not a positive integer; using every CPU", setting);
    return usable_cpus();
}

void lw_set_threads(int count) {
    if (count < 0)
        warn("lw_set_threads: %d is negative; the setting is unchanged", count);
    else
        atomic_store(&thread_count, count ? MIN(count, MOST_THREADS) : default_threads());
}

int lw_threads(void) {
    int count = atomic_load_explicit(&thread_count, memory_order_relaxed);
    if (!count) atomic_compare_exchange_strong(&thread_count, &count, default_threads());
    return atomic_load_explicit(&thread_count, memory_order_relaxed);
}
