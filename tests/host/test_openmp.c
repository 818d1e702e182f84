/* The host uses OpenMP too. Check forks each test, and a thread that forked is a case of its own, so each
 * test runs on a new thread. One that hangs meets the test's timeout. */
#include "tests/host/host.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Counts the threads that have ever run a region of the host. */
static atomic_int threads_seen;

static void mark_thread(void) {
    static _Thread_local bool is_marked;
    threads_seen += !is_marked;
    is_marked = true;
}

static bool runs_a_whole_team(void *unused) {
    (void)unused;
    atomic_int members = 0;
#pragma omp parallel
    {
        mark_thread();
        members++;
    }
    return members == omp_get_max_threads();
}

static bool shares_openmp_with_kerna(void *context) {
    return runs_a_whole_team(NULL) && context_does_all_work(context) && runs_a_whole_team(NULL);
}

static bool shares_openmp_and_so_does_a_child(void *context) {
    return shares_openmp_with_kerna(context) && holds_in_child(shares_openmp_with_kerna, context);
}

enum { HOSTS_THREADS = 4 };

static int kernas_threads[] = {2, HOSTS_THREADS, 6};

static void *fork_after_a_call(void *threads) {
    omp_set_num_threads(HOSTS_THREADS);
    kerna_context *context = context_with(OPTIONS(.threads = *(int *)threads));
    for (int turn = 0; turn < 2; turn++) {
        ck_assert(context_does_all_work(context));
        ck_assert(holds_in_child(shares_openmp_and_so_does_a_child, context));
        ck_assert(runs_a_whole_team(NULL));
    }
    kerna_context_free(context);
    return NULL;
}

START_TEST(a_forked_child_runs_regions_of_its_own) {
    run_on_threads(1, fork_after_a_call, &kernas_threads[_i]);
}

static void *take_turns_with_kerna(void *threads) {
    omp_set_num_threads(HOSTS_THREADS);
    kerna_context *context = context_with(OPTIONS(.threads = *(int *)threads));
    for (int turn = 0; turn < 10; turn++) ck_assert(shares_openmp_with_kerna(context));
    kerna_context_free(context);
    return NULL;
}

/* LLVM's OpenMP may pick any of its idle threads, but it too starts no more. */
START_TEST(the_hosts_team_keeps_its_threads) {
    run_on_threads(1, take_turns_with_kerna, &kernas_threads[_i]);
    ck_assert_int_le(threads_seen, kernas_threads[_i] > HOSTS_THREADS ? kernas_threads[_i] : HOSTS_THREADS);
}

static void *limit_openmp(void *unused) {
    enum { MANY = 2000 };
    kerna_context *following = context_with(NULL), *fixed = context_with(OPTIONS(.threads = 3));
    int initial = omp_get_max_threads(), whole = kerna_context_threads(following);
    ck_assert_int_gt(whole, 1);
    omp_set_num_threads(initial == 1 ? 2 : 1);
    ck_assert_int_eq(kerna_context_threads(following), omp_get_max_threads());
    ck_assert_int_eq(kerna_context_threads(fixed), 3);
    int threads = count_entries("/proc/self/task");
    ck_assert(context_does_all_work(following));
    ck_assert_int_lt(count_entries("/proc/self/task") - threads, omp_get_max_threads());
    omp_set_num_threads(MANY);
    ck_assert_int_eq(kerna_context_threads(following), whole);
    kerna_context_free(following);
    kerna_context_free(fixed);
    return unused;
}

START_TEST(a_limit_on_openmp_lowers_the_default_count) {
    unsetenv("KERNA_THREADS");
    setenv("OMP_NUM_THREADS", "5", true);
    run_on_threads(1, limit_openmp, NULL);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("openmp");
    tcase_add_loop_test(tests, a_forked_child_runs_regions_of_its_own, 0, COUNT_OF(kernas_threads));
    tcase_add_loop_test(tests, the_hosts_team_keeps_its_threads, 0, COUNT_OF(kernas_threads));
    tcase_add_test(tests, a_limit_on_openmp_lowers_the_default_count);
    return test_suite_of("openmp", tests);
}
