/* The host's OpenMP, floating-point mode, signals and affinity. Each test has a process of its own, so it is
 * the first to load LLVM. */
#include "tests/host/host.h"
#include "tests/runtime/odd_mode.h"

#include <omp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>

/* Check forks each test, and in a child Kerna keeps the first thread out of OpenMP. So a loop test's second
 * turn is on a new thread. */
static void run_here_or_on_a_thread(int turn, void *(*body)(void *)) {
    if (turn == 0)
        body(NULL);
    else
        run_on_threads(1, body, NULL);
}

static void *work_inside_regions(void *unused) {
    kerna_context *context = context_with(OPTIONS(.threads = 4));
    for (int levels = 1; levels <= 2; levels++) {
        atomic_int passed = 0;
        omp_set_max_active_levels(levels);
#pragma omp parallel num_threads(WORK_COUNT)
        passed += context_does_work(context, &works[omp_get_thread_num()]);
        ck_assert_int_eq(passed, WORK_COUNT);
    }
    kerna_context_free(context);
    return unused;
}

START_TEST(results_are_right_inside_the_hosts_region) {
    run_here_or_on_a_thread(_i, work_inside_regions);
}

static void *work_with_few_threads(void *unused) {
    kerna_context *context = context_with(OPTIONS(.threads = 64));
    omp_set_dynamic(true);
    ck_assert(context_does_all_work(context));
    omp_set_dynamic(false);
    omp_set_max_active_levels(0);
    ck_assert(context_does_all_work(context));
    kerna_context_free(context);
    return unused;
}

START_TEST(results_are_right_when_openmp_grants_fewer_threads) {
    run_on_threads(1, work_with_few_threads, NULL);
}

static bool dumps(kerna_program *program, const kerna_array *inputs) {
    kerna_call *call = NULL;
    bool works = !kerna_prepare(program, inputs, kerna_program_input_count(program), NULL, 1, &call);
    for (kerna_stage stage = KERNA_STAGE_PLAN; works && stage <= KERNA_STAGE_ASM; stage++) {
        char *text = NULL;
        works = !kerna_dump(call, stage, &text);
        kerna_text_free(text);
    }
    kerna_call_free(call);
    return works;
}

/* Goes through every stage, from the parser to the bundler. */
static void use_everything(void) {
    path folder = make_folder(), manifest = path_in(&folder, "calls.jsonl");
    kerna_context *context = context_with(OPTIONS(.cache_dir = folder.text, .record = manifest.text));
    assert_ok(kerna_context_set_threads(context, 3));
    ck_assert(context_does_all_work(context));
    kerna_program *program = NULL;
    size_t length = 0;
    assert_ok(kerna_parse(context, "exp(x * 0.1) / 1e-320 + 1e999", &program));
    ck_assert(dumps(program, works[DENSE].inputs));
    free(bundle_of(context, program, works[DENSE].inputs, &length));
    kerna_program_free(program);
    kerna_context_free(context);
    remove_folder(&folder);
}

static void *keep_openmp_settings(void *unused) {
    omp_set_num_threads(5);
    omp_set_dynamic(true);
    omp_set_schedule(omp_sched_guided, 7);
    omp_set_max_active_levels(3);
    use_everything();
    omp_sched_t kind;
    int chunk = 0;
    omp_get_schedule(&kind, &chunk);
    ck_assert(kind == omp_sched_guided && chunk == 7 && omp_get_dynamic());
    ck_assert_int_eq(omp_get_max_threads(), 5);
    ck_assert_int_eq(omp_get_max_active_levels(), 3);
    return unused;
}

START_TEST(openmp_settings_are_kept) {
    run_on_threads(1, keep_openmp_settings, NULL);
}

static void *keep_odd_mode(void *unused) {
    fenv_t before;
    enter_odd_mode();
    fegetenv(&before);
    use_everything();
    bool is_kept = mode_is(&before);
    fesetenv(FE_DFL_ENV);
    ck_assert(is_kept);
    return unused;
}

START_TEST(nothing_traps_and_the_float_mode_is_kept) {
    run_here_or_on_a_thread(_i, keep_odd_mode);
}

START_TEST(float_flags_are_neither_raised_nor_cleared) {
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_DIVBYZERO);
    use_everything();
    ck_assert_int_eq(fetestexcept(FE_ALL_EXCEPT), FE_DIVBYZERO);
}

/* Between them they round in the parser, in the planner, in a kernel, and in long double. */
static const char *const sensitive_programs[] = {
    "x * 0 + 0.3", "x * 0 + 1 / 3", "x / 3", "x * 1e-310", "logaddexp(x, log1p(-exp(x)))", "1 / (x - x)",
};

START_TEST(results_do_not_depend_on_the_float_mode) {
    enum { COUNT = 50 };
    double x[COUNT], y[2][COUNT];
    for (int i = 0; i < COUNT; i++) x[i] = -0.1 * (i + 1);
    for (int turn = 0; turn < 2; turn++) {
        kerna_program *program = NULL;
        fenv_t before;
        feclearexcept(FE_ALL_EXCEPT);
        if (turn) enter_odd_mode();
        fegetenv(&before);
        kerna_context *context = context_with(NULL);
        assert_ok(kerna_parse(context, sensitive_programs[_i], &program));
        assert_ok(kerna_run(program, LIST(ARRAY(x, KERNA_FLOAT64, COUNT)),
                            LIST(ARRAY(y[turn], KERNA_FLOAT64, COUNT))));
        bool is_kept = mode_is(&before);
        fesetenv(FE_DFL_ENV);
        ck_assert(is_kept);
        kerna_program_free(program);
        kerna_context_free(context);
    }
    ck_assert_mem_eq(y[0], y[1], sizeof y[0]);
}

typedef struct signal_state {
    struct sigaction actions[NSIG];
    sigset_t mask;
    stack_t stack;
} signal_state;

static void read_signals(signal_state *state) {
    for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &state->actions[number]);
    pthread_sigmask(SIG_BLOCK, NULL, &state->mask);
    sigaltstack(NULL, &state->stack);
}

static void ignore_signal(int number) {
    (void)number;
}

START_TEST(signal_handlers_and_the_mask_are_kept) {
    static signal_state before, after;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGINT, ignore_signal);
    read_signals(&before);
    use_everything();
    read_signals(&after);
    for (int number = 1; number < NSIG; number++) {
        ck_assert_msg(after.actions[number].sa_handler == before.actions[number].sa_handler &&
                          after.actions[number].sa_flags == before.actions[number].sa_flags &&
                          sigismember(&after.mask, number) == sigismember(&before.mask, number),
                      "signal %d has changed", number);
    }
    ck_assert_ptr_eq(after.stack.ss_sp, before.stack.ss_sp);
}

START_TEST(the_default_thread_count_respects_affinity) {
    unsetenv("KERNA_THREADS");
    unsetenv("OMP_NUM_THREADS");
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    kerna_context *context = context_with(NULL);
    ck_assert_int_eq(kerna_context_threads(context), 1);
    kerna_context_free(context);
}

static bool runs_from(const kerna_options *options, const void *bundle, size_t length) {
    kerna_context *context = NULL;
    bool runs = !kerna_context_new(options, &context) &&
                (!bundle || !kerna_load_bundle_bytes(context, bundle, length)) &&
                context_runs_chain(context, 0);
    kerna_context_free(context);
    return runs;
}

/* Returns false before Linux 6.3, which has no such rule. */
static bool forbid_new_executable_pages(void) {
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    return prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0L, 0L, 0L) == 0;
}

static bool loads_from_every_source_when_hardened(void *folder) {
    if (!forbid_new_executable_pages()) return true;
    kerna_context *context = context_with(OPTIONS(.threads = 1));
    kerna_program *program = NULL;
    size_t length = 0;
    void *bundle =
        parse_chain(context, 0, &program) ? NULL : bundle_of(context, program, chain_inputs, &length);
    int descriptors = count_entries("/proc/self/fd");
    bool loads = bundle && runs_from(OPTIONS(.jit = -1), bundle, length) &&
                 runs_from(OPTIONS(.cache_dir = folder), NULL, 0) &&
                 runs_from(OPTIONS(.cache_dir = folder, .jit = -1), NULL, 0);
    free(bundle);
    return loads && count_entries("/proc/self/fd") == descriptors &&
           count_lines("/proc/self/maps", "memfd:kerna") == 0;
}

START_TEST(kernels_load_where_no_page_may_become_executable) {
    path folder = make_folder();
    ck_assert(holds_in_child(loads_from_every_source_when_hardened, folder.text));
    remove_folder(&folder);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("state");
    tcase_add_loop_test(tests, results_are_right_inside_the_hosts_region, 0, 2);
    tcase_add_test(tests, results_are_right_when_openmp_grants_fewer_threads);
    tcase_add_test(tests, openmp_settings_are_kept);
    tcase_add_loop_test(tests, nothing_traps_and_the_float_mode_is_kept, 0, 2);
    tcase_add_test(tests, float_flags_are_neither_raised_nor_cleared);
    tcase_add_loop_test(tests, results_do_not_depend_on_the_float_mode, 0, COUNT_OF(sensitive_programs));
    tcase_add_test(tests, signal_handlers_and_the_mask_are_kept);
    tcase_add_test(tests, the_default_thread_count_respects_affinity);
    tcase_add_test(tests, kernels_load_where_no_page_may_become_executable);
    return test_suite_of("state", tests);
}
