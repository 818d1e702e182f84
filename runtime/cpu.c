#include "runtime/cpu.h"

#include "runtime/cgroup.h"
#include "runtime/openmp.h"
#include "runtime/x86.h"
#include "support/error.h"

#include <omp.h>
#include <string.h>

static const char *const target_names[KN_TARGET_COUNT] = {
    [KN_X86_64_V2] = "x86-64-v2",
    [KN_X86_64_V3] = "x86-64-v3",
    [KN_X86_64_V4] = "x86-64-v4",
    [KN_AARCH64] = "aarch64",
};

const char *kn_target_name(kn_target target) {
    return target_names[target];
}

bool kn_target_from_name(const char *name, kn_target *target) {
    for (kn_target each = 0; each < KN_TARGET_COUNT; each++) {
        if (strcmp(name, target_names[each]) != 0) continue;
        *target = each;
        return true;
    }
    return false;
}

kerna_status kn_parse_target(const char *name, kn_target *target) {
    if (kn_target_from_name(name, target)) return KERNA_OK;
    return kn_fail(KERNA_ERROR_VALUE,
                   "unknown target '%s': the targets are x86-64-v2, x86-64-v3, x86-64-v4 and aarch64", name);
}

bool kn_cpu_runs(kn_target target) {
#if defined(__x86_64__)
    return kn_x86_runs(kn_x86_own_features(), target);
#else
    return target == KN_AARCH64;
#endif
}

bool kn_cpu_has_vnni(kn_target target) {
#if defined(__x86_64__)
    return kn_x86_has_vnni(kn_x86_own_features(), target);
#else
    (void)target;
    return false;
#endif
}

bool kn_is_own_architecture(kn_target target) {
    return (target == KN_AARCH64) == kn_cpu_runs(KN_AARCH64);
}

kn_target kn_best_target(void) {
    kn_target target = KN_TARGET_COUNT - 1;
    while (target > 0 && !kn_cpu_runs(target)) target--;
    return target;
}

/* OpenMP knows the process's affinity even after OMP_PROC_BIND has pinned the calling thread. */
static long available_cpus(void) {
    long affinity = kn_start_openmp() ? omp_get_num_procs() : 1;
    long quota = kn_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup");
    return quota < affinity ? quota : affinity;
}

int kn_default_threads(void) {
    long count = kn_openmp_variable();
    if (count < 1) count = available_cpus();
    return count < KN_MAX_THREADS ? (int)count : KN_MAX_THREADS;
}
