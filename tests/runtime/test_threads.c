#include "runtime/cpu.h"
#include "runtime/threads.h"
#include "tests/runtime/concurrency.h"
#include "tests/runtime/odd_mode.h"

#include <float.h>
#include <omp.h>
#include <stdatomic.h>

enum { MAX_TASKS = 500, MAX_THREADS = 7 };

static const kerna_executor openmp;

typedef struct tally {
    int threads;
    int64_t tasks, grain;
    atomic_int runs[MAX_TASKS];
    atomic_bool busy[MAX_THREADS], broken;
} tally;

static void count_runs(void *work, int thread, int64_t begin, int64_t end) {
    tally *tally = work;
    bool long_enough = end - begin >= tally->grain || end - begin == tally->tasks;
    if (thread < 0 || thread >= tally->threads || begin < 0 || begin >= end || end > tally->tasks ||
        !long_enough || atomic_exchange(&tally->busy[thread], true)) {
        tally->broken = true;
        return;
    }
    for (int64_t task = begin; task < end; task++) tally->runs[task]++;
    tally->busy[thread] = false;
}

static bool random_jobs_run_each_task_once(uint64_t seed, int jobs) {
    for (int job = 0; job < jobs; job++) {
        tally tally = {.threads = (int)test_random_between(&seed, 1, MAX_THREADS)};
        tally.tasks = test_random_between(&seed, 0, job % 2 ? MAX_TASKS : 10);
        tally.grain = test_random_between(&seed, 0, job % 3 ? 3 : 100);
        kn_parallel_for(openmp, tally.threads, tally.tasks, tally.grain, count_runs, &tally);
        if (tally.broken) return false;
        for (int64_t task = 0; task < tally.tasks; task++)
            if (tally.runs[task] != 1) return false;
    }
    return true;
}

/* Holds each thread in its first range until all have one, so it ends only if they truly run at once. */
typedef struct meeting {
    pthread_barrier_t barrier;
    bool arrived[MAX_THREADS], standard_mode[MAX_THREADS];
    int64_t first_task[MAX_THREADS];
} meeting;

static bool in_standard_mode(void) {
    volatile float least = FLT_MIN, one = 1;
    return least / 2 * 2 == least && one + least == one && one - least == one;
}

static void meet(void *work, int thread, int64_t begin, int64_t end) {
    (void)end;
    meeting *meeting = work;
    if (meeting->arrived[thread]) return;
    meeting->arrived[thread] = true;
    meeting->first_task[thread] = begin;
    meeting->standard_mode[thread] = in_standard_mode();
    pthread_barrier_wait(&meeting->barrier);
}

static bool threads_start_on_their_shares(void *unused) {
    (void)unused;
    enum { THREADS = 3, SHARE = 100 };
    meeting meeting = {0};
    pthread_barrier_init(&meeting.barrier, NULL, THREADS);
    kn_parallel_for(openmp, THREADS, THREADS * SHARE, 1, meet, &meeting);
    pthread_barrier_destroy(&meeting.barrier);
    for (int thread = 0; thread < THREADS; thread++)
        if (meeting.first_task[thread] != thread * SHARE || !meeting.standard_mode[thread]) return false;
    return true;
}

static void *run_random_jobs(void *next_seed) {
    ck_assert(random_jobs_run_each_task_once(atomic_fetch_add((atomic_int *)next_seed, 1), 100));
    ck_assert(threads_start_on_their_shares(NULL));
    return NULL;
}

/* Check forks each test, so its own thread always goes through the crew, and a new one need not. */
START_TEST(each_task_runs_once) {
    atomic_int seed = 1;
    run_random_jobs(&seed);
    run_on_threads(1, run_random_jobs, &seed);
}

START_TEST(many_callers_at_once) {
    atomic_int seed = 10;
    run_on_threads(4, run_random_jobs, &seed);
}

static void *call_from_a_region(void *unused) {
    atomic_int passed = 0;
#pragma omp parallel num_threads(3)
    passed += random_jobs_run_each_task_once(20 + omp_get_thread_num(), 50);
    ck_assert_int_eq(passed, 3);
    return unused;
}

START_TEST(inside_a_parallel_region) {
    run_on_threads(1, call_from_a_region, NULL);
}

static bool works_here_and_in_a_child(void *unused) {
    return threads_start_on_their_shares(unused) && holds_in_child(threads_start_on_their_shares, unused);
}

static void *fork_after_a_region(void *unused) {
    ck_assert(threads_start_on_their_shares(NULL));
    ck_assert(holds_in_child(works_here_and_in_a_child, NULL));
    ck_assert(threads_start_on_their_shares(NULL));
    return unused;
}

START_TEST(forked_children_use_all_threads) {
    run_on_threads(1, fork_after_a_region, NULL);
}

static bool runs_a_few_jobs(void *unused) {
    (void)unused;
    return kn_default_threads() > 0 && random_jobs_run_each_task_once(30, 6);
}

static void *be_first_in_openmp(void *unused) {
    ck_assert(runs_a_few_jobs(NULL));
    return unused;
}

/* Each turn is a new process, and forks a little later. */
START_TEST(a_child_that_forked_as_openmp_started_still_works) {
    pthread_t thread = start_thread(be_first_in_openmp, NULL);
    usleep(20 << _i);
    ck_assert(holds_in_child(runs_a_few_jobs, NULL));
    pthread_join(thread, NULL);
}

static void run_jobs_within(void *passed, int thread, int64_t begin, int64_t end) {
    (void)thread;
    for (int64_t task = begin; task < end; task++)
        *(atomic_int *)passed += random_jobs_run_each_task_once(task, 20);
}

START_TEST(a_task_may_start_jobs_of_its_own) {
    atomic_int passed = 0;
    kn_parallel_for(openmp, 3, 12, 1, run_jobs_within, &passed);
    ck_assert_int_eq(passed, 12);
}

static void stall_on_task_zero(void *work, int thread, int64_t begin, int64_t end) {
    (void)thread;
    _Atomic int64_t *left = work;
    *left -= end - begin;
    while (begin == 0 && *left > 0) sched_yield();
}

START_TEST(others_finish_a_stalled_share) {
    _Atomic int64_t left = 1000;
    kn_parallel_for(openmp, 2, left, 1, stall_on_task_zero, (void *)&left);
    ck_assert_int_eq(left, 0);
}

static void subtract_range(void *work, int thread, int64_t begin, int64_t end) {
    (void)thread;
    *(_Atomic int64_t *)work -= end - begin;
}

START_TEST(task_counts_are_64_bit) {
    const int64_t counts[] = {UINT32_MAX - 1, UINT32_MAX, (int64_t)UINT32_MAX + 1, INT64_MAX};
    _Atomic int64_t left = counts[_i];
    kn_parallel_for(openmp, 3, counts[_i], 1, subtract_range, (void *)&left);
    ck_assert_int_eq(left, 0);
}

static void expect_caller(void *caller, int thread, int64_t begin, int64_t end) {
    ck_assert(pthread_equal(pthread_self(), *(pthread_t *)caller));
    ck_assert(thread == 0 && begin == 0 && end == 19);
    ck_assert(in_standard_mode());
}

START_TEST(small_work_stays_on_the_caller) {
    pthread_t caller = pthread_self();
    fesetround(FE_DOWNWARD);
    kn_parallel_for(openmp, 4, 19, 10, expect_caller, &caller);
    kn_parallel_for(openmp, 1, 19, 1, expect_caller, &caller);
    ck_assert(!in_standard_mode());
    fesetround(FE_TONEAREST);
}

/* New threads inherit the mode of the one that starts them. */
static void *call_in_a_hostile_mode(void *unused) {
    fenv_t before;
    enter_odd_mode();
    fegetenv(&before);
    bool standard_inside = threads_start_on_their_shares(NULL), restored = mode_is(&before);
    fesetenv(FE_DFL_ENV);
    ck_assert(standard_inside);
    ck_assert(restored);
    return unused;
}

START_TEST(the_float_mode_is_set_and_restored) {
    run_on_threads(1, call_in_a_hostile_mode, NULL);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("threads");
    tcase_add_test(tests, each_task_runs_once);
    tcase_add_test(tests, many_callers_at_once);
    tcase_add_test(tests, inside_a_parallel_region);
    tcase_add_test(tests, forked_children_use_all_threads);
    tcase_add_loop_test(tests, a_child_that_forked_as_openmp_started_still_works, 0, 10);
    tcase_add_test(tests, a_task_may_start_jobs_of_its_own);
    tcase_add_test(tests, others_finish_a_stalled_share);
    tcase_add_loop_test(tests, task_counts_are_64_bit, 0, 4);
    tcase_add_test(tests, small_work_stays_on_the_caller);
    tcase_add_test(tests, the_float_mode_is_set_and_restored);
    return test_suite_of("threads", tests);
}
