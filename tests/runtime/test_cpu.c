#include "runtime/cgroup.h"
#include "runtime/cpu.h"
#include "runtime/x86.h"
#include "support/arena.h"
#include "tests/support/suite.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

START_TEST(targets_have_names) {
    const char *names[] = {"x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"};
    kn_target target = KN_TARGET_COUNT;
    for (size_t i = 0; i < KN_COUNT(names); i++) {
        ck_assert(kn_target_from_name(names[i], &target));
        ck_assert_int_eq(target, i);
        ck_assert_str_eq(kn_target_name(target), names[i]);
    }
    ck_assert(!kn_target_from_name("x86-64", &target));
    ck_assert(!kn_target_from_name("", &target));
}

#if defined(__x86_64__)
static const struct {
    kn_x86_features features;
    int levels; /* that it runs, from x86-64-v2 on */
} x86_cases[] = {
    {{0x7ED8320B, 0x209C01A9, 0x35C233FF, 0x07}, 2}, /* AVX2 */
    {{0xFFFA3203, 0xF1BF07A9, 0x00C003F3, 0xE7}, 3},
    {{0xFFFA3203, 0xF1BF07A9, 0x00C003F3, 0x07}, 2}, /* the system does not save AVX-512's registers */
    {{0xFFFA3203, 0xF1BF07A9, 0x00C003F3, 0x03}, 1}, /* nor AVX's */
    {{0xFFFA3203, 0x1C0D23A9, 0x00000121, 0xE7}, 2}, /* AVX-512 without BW, DQ and VL */
    {{0xFFFA2203, 0xF1BF07A9, 0x00C003F3, 0xE7}, 1}, /* no FMA */
    {{0x00982201, 0, 1, 0}, 1},
    {{0x00082201, 0, 1, 0}, 0}, /* no SSE4.2 */
};

START_TEST(feature_bits_give_the_level) {
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++)
        ck_assert_int_eq(kn_x86_runs(x86_cases[_i].features, target), (int)target < x86_cases[_i].levels);
}

START_TEST(each_level_has_its_own_vnni) {
    kn_x86_features with_avx512 = {0xFFFA3203, 0xF1BF07A9, 0x00C003F3, 0xE7, .structured_more = 1 << 11};
    ck_assert(kn_x86_has_vnni(with_avx512, KN_X86_64_V4));
    ck_assert(!kn_x86_has_vnni(with_avx512, KN_X86_64_V3));
    with_avx512.saved_state = 0x07;
    ck_assert(!kn_x86_has_vnni(with_avx512, KN_X86_64_V4));
    kn_x86_features with_avx2 = {0x7ED8320B, 0x209C01A9, 0x35C233FF, 0x07, .structured_next = 1 << 4};
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++)
        ck_assert_int_eq(kn_x86_has_vnni(with_avx2, target), target == KN_X86_64_V3);
}
#endif

START_TEST(the_best_target_is_the_highest_that_runs) {
#if defined(__x86_64__)
    kn_target expected = __builtin_cpu_supports("avx512bw") ? KN_X86_64_V4
                         : __builtin_cpu_supports("avx2")   ? KN_X86_64_V3
                                                            : KN_X86_64_V2;
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++)
        ck_assert_int_eq(kn_cpu_runs(target), target <= expected);
#else
    kn_target expected = KN_AARCH64;
    ck_assert(kn_cpu_runs(KN_AARCH64) && !kn_cpu_runs(KN_X86_64_V2));
#endif
    ck_assert_int_eq(kn_best_target(), expected);
}

static int threads_given(const char *omp_num_threads) {
    setenv("OMP_NUM_THREADS", omp_num_threads, 1);
    return kn_default_threads();
}

START_TEST(the_environment_sets_the_thread_count) {
    unsetenv("OMP_NUM_THREADS");
    int available = kn_default_threads();
    ck_assert(available >= 1 && available <= sysconf(_SC_NPROCESSORS_CONF));
    ck_assert_int_eq(threads_given("37"), 37);
    ck_assert_int_eq(threads_given(" 37 ,2"), 37);
    ck_assert_int_eq(threads_given("99999999999999999999"), KN_MAX_THREADS);
    const char *ignored[] = {"", "0", "-3", "many", "37x"};
    for (size_t i = 0; i < KN_COUNT(ignored); i++) ck_assert_int_eq(threads_given(ignored[i]), available);
    unsetenv("OMP_NUM_THREADS");
}

static const struct {
    const char *membership;
    const char *files[3][2];
    long cpus;
} quota_cases[] = {
    {"0::/\n", {{"cpu.max", "max 100000\n"}}, LONG_MAX},
    {"0::/\n", {{"cpu.max", "150000 100000\n"}}, 2},
    {"0::/a/b\n", {{"a/b/cpu.max", "800000 100000\n"}, {"a/cpu.max", "300000 100000\n"}}, 3},
    {"0::/a:b\n", {{"a:b/cpu.max", "1000 100000\n"}}, 1},
    {"0::/a\n", {{"a/cpu.max", "1000 0\n"}, {"cpu.max", ""}}, LONG_MAX},
    {"3:cpu,cpuacct:/docker/unseen\n0::/\n",
     {{"cpu/cpu.cfs_quota_us", "400000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}},
     4},
    {"3:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}, LONG_MAX},
    {"3:cpuset:/a\n", {{"cpu/a/cpu.cfs_quota_us", "1\n"}, {"cpu/a/cpu.cfs_period_us", "1\n"}}, LONG_MAX},
    {"nonsense\n\n", {{"cpu.max", "1 1\n"}}, LONG_MAX},
};

static const char *write_file(kn_arena *arena, const char *root, const char *name, const char *text) {
    char *path = kn_arena_format(arena, "%s/%s", root, name);
    for (char *slash = strchr(path + strlen(root), '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(kn_arena_format(arena, "%.*s", (int)(slash - path), path), 0700);
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

START_TEST(the_tightest_quota_counts) {
    kn_arena arena = {0};
    char root[] = P_tmpdir "/kerna-cgroup-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(root));
    for (int i = 0; quota_cases[_i].files[i][0]; i++)
        write_file(&arena, root, quota_cases[_i].files[i][0], quota_cases[_i].files[i][1]);
    const char *membership = write_file(&arena, root, "membership", quota_cases[_i].membership);
    long cpus = kn_cgroup_cpus(membership, root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    ck_assert_int_eq(cpus, quota_cases[_i].cpus);
    ck_assert_int_eq(kn_cgroup_cpus(membership, root), LONG_MAX);
    kn_arena_free(&arena);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("cpu");
    tcase_add_test(tests, targets_have_names);
#if defined(__x86_64__)
    tcase_add_loop_test(tests, feature_bits_give_the_level, 0, KN_COUNT(x86_cases));
    tcase_add_test(tests, each_level_has_its_own_vnni);
#endif
    tcase_add_test(tests, the_best_target_is_the_highest_that_runs);
    tcase_add_test(tests, the_environment_sets_the_thread_count);
    tcase_add_loop_test(tests, the_tightest_quota_counts, 0, KN_COUNT(quota_cases));
    return test_suite_of("cpu", tests);
}
