/* Compiles in the background. A logger holds the thread at the end of a compile, before the kernel is loaded,
 * so a test knows which calls come during one. A test that hangs meets its timeout. */
#include "tests/host/host.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_bool is_holding, is_held;
static atomic_int lines;

static void hold_compiles(void *user, kerna_log_level level, const char *line) {
    (void)user, (void)level;
    lines++;
    if (strncmp(line, "compile:", strlen("compile:")) != 0) return;
    is_held = true;
    while (is_holding) usleep(200);
    is_held = false;
}

#define BACKGROUND(...) OPTIONS(.background = 1, .logger = {hold_compiles}, __VA_ARGS__)

static void wait_until_held(void) {
    while (!is_held) usleep(200);
}

static kerna_stats stats_in(const kerna_context *context) {
    kerna_stats stats = {sizeof stats};
    kerna_context_stats(context, &stats);
    return stats;
}

/* Once the compiles are over, the chain runs on its kernel, even in a program that is new. */
static bool has_switched(kerna_context *context, int number) {
    if (kerna_wait_for_compiles(context) != KERNA_OK) return false;
    uint64_t before = stats_in(context).fallbacks;
    return context_runs_chain(context, number) && stats_in(context).fallbacks == before;
}

/* No kernel may stay in memory for no call, so one that the thread merely let go of would never arrive. */
START_TEST(the_evaluator_serves_until_the_kernels_come) {
    kerna_context *context = context_with(BACKGROUND(.threads = 2, .code_bytes = -1));
    kerna_program *program = NULL;
    assert_ok(kerna_parse(context, works[_i].text, &program));
    is_holding = true;
    ck_assert(program_does_work(program, &works[_i]));
    wait_until_held();
    ck_assert(program_does_work(program, &works[_i]));
    kerna_stats during = stats_in(context);
    ck_assert_uint_eq(during.fallbacks, 2);
    ck_assert_uint_gt(during.pending_compiles, 0);

    is_holding = false;
    assert_ok(kerna_wait_for_compiles(context));
    ck_assert(program_does_work(program, &works[_i]));
    kerna_stats after = stats_in(context);
    ck_assert_uint_eq(after.fallbacks, 2);
    ck_assert_uint_eq(after.compiles, during.pending_compiles);
    ck_assert_uint_eq(after.pending_compiles + after.failed_compiles, 0);
    kerna_program_free(program);
    kerna_context_free(context);
}

START_TEST(a_short_call_takes_threads_only_after_the_switch) {
    size_t regions = 0;
    kerna_context *context =
        context_with(OPTIONS(.threads = 2, .background = 1, .executor = {run_pieces_in_turn, &regions}));
    ck_assert(context_does_work(context, &works[DENSE]));
    ck_assert_uint_eq(regions, 0);
    assert_ok(kerna_wait_for_compiles(context));
    ck_assert(context_does_work(context, &works[DENSE]));
    ck_assert_uint_gt(regions, 0);
    kerna_context_free(context);
}

START_TEST(a_bound_call_switches_within_the_scratch_that_it_asked_for) {
    kerna_context *context = context_with(BACKGROUND(.threads = 2));
    kerna_program *program = NULL;
    kerna_call *call = NULL;
    assert_ok(kerna_parse(context, works[DENSE].text, &program));
    assert_ok(kerna_prepare(program, works[DENSE].inputs, 1, NULL, 1, &call));
    size_t bytes = kerna_call_scratch_bytes(call);
    ck_assert_uint_eq(stats_in(context).pending_compiles, 0);
    kerna_call_free(call);
    is_holding = true;
    assert_ok(kerna_bind(program, works[DENSE].inputs, 1, NULL, 1, &call));
    wait_until_held();

    void *scratch = malloc(bytes);
    for (int run = 0; run < 2; run++) {
        kerna_array result = *kerna_call_output(call, 0);
        result.data = (float[WORK_ROWS]){0};
        assert_ok(kerna_call_run(call, (const void *[]){works[DENSE].inputs[0].data}, &result.data, scratch,
                                 bytes));
        ck_assert(is_result_of(&works[DENSE], &result));
        ck_assert_uint_eq(stats_in(context).fallbacks, 1);
        is_holding = false;
        assert_ok(kerna_wait_for_compiles(context));
    }
    free(scratch);
    kerna_call_free(call);
    kerna_program_free(program);
    kerna_context_free(context);
}

static const struct {
    const char *variable;
    int jit, background;
    enum { BLOCKS, FALLS_BACK, FAILS } outcome;
} settings[] = {
    {"", 0, 0, BLOCKS},
    {"background", 0, 0, FALLS_BACK},
    {"Background", 0, 0, FALLS_BACK},
    {"background", 1, 0, BLOCKS},
    {"background", 2, 0, BLOCKS},
    {"background", 0, -1, BLOCKS},
    {"background", -1, 0, FAILS},
    {"off", 0, 1, FALLS_BACK},
    {"off", 0, -1, FAILS},
    {"on", 1, 1, FALLS_BACK},
    {"on", -1, 1, FAILS},
};

START_TEST(options_win_over_the_variable) {
    setenv("KERNA_JIT", settings[_i].variable, true);
    kerna_context *context =
        context_with(OPTIONS(.jit = settings[_i].jit, .background = settings[_i].background));
    ck_assert_int_eq(context_runs_chain(context, 0), settings[_i].outcome != FAILS);
    ck_assert_uint_eq(stats_in(context).fallbacks, settings[_i].outcome == FALLS_BACK);
    assert_ok(kerna_wait_for_compiles(context));
    kerna_context_free(context);
}

START_TEST(the_options_of_an_earlier_release_end_before_the_new_ones) {
    kerna_context *context =
        context_with(&(kerna_options){.size = offsetof(kerna_options, background), .background = 1});
    ck_assert(context_runs_chain(context, 0));
    ck_assert_uint_eq(stats_in(context).fallbacks, 0);
    kerna_context_free(context);
}

enum { CHAINS = 6, CALLERS = 4 };

typedef struct crowd {
    kerna_context *context;
    kerna_program *programs[CHAINS];
    atomic_int wrong;
} crowd;

static void *call_until_all_is_compiled(void *argument) {
    crowd *c = argument;
    do {
        for (int i = 0; i < CHAINS; i++) c->wrong += !program_runs_chain(c->programs[i], i);
    } while (stats_in(c->context).pending_compiles);
    return NULL;
}

START_TEST(many_threads_call_across_the_switch) {
    crowd c = {context_with(OPTIONS(.threads = 1, .background = 1))};
    for (int i = 0; i < CHAINS; i++) assert_ok(parse_chain(c.context, i, &c.programs[i]));
    run_on_threads(CALLERS, call_until_all_is_compiled, &c);
    ck_assert_int_eq(c.wrong, 0);
    for (int i = 0; i < CHAINS; i++) {
        ck_assert(has_switched(c.context, i));
        kerna_program_free(c.programs[i]);
    }
    ck_assert_uint_eq(stats_in(c.context).compiles, CHAINS);
    kerna_context_free(c.context);
}

/* Each program is freed as soon as it has run, so its plan is gone while its kernel compiles. */
static kerna_context *start_compiles(const kerna_options *options) {
    kerna_context *context = NULL;
    if (kerna_context_new(options, &context) != KERNA_OK) abort();
    for (int i = 0; i < CHAINS; i++) {
        if (!context_runs_chain(context, i)) abort();
    }
    return context;
}

/* The delays end before LLVM is loaded, while it loads, in the first compile and in later ones. */
enum { DELAYS = 7 };

static void delay(int turn) {
    usleep(turn ? 2000U << turn : 0);
}

START_TEST(a_context_is_freed_at_any_time) {
    kerna_context *context = start_compiles(BACKGROUND(.threads = 1));
    delay(_i);
    kerna_context_free(context);
    int lines_at_the_end = lines;
    usleep(20000);
    ck_assert_int_eq(lines, lines_at_the_end);
}

static void *let_go_soon(void *unused) {
    usleep(20000);
    is_holding = false;
    return unused;
}

START_TEST(freeing_waits_for_the_compile_under_way) {
    is_holding = true;
    kerna_context *context = start_compiles(BACKGROUND(.threads = 1));
    wait_until_held();
    pthread_t other = start_thread(let_go_soon, NULL);
    kerna_context_free(context);
    ck_assert(!is_holding && !is_held);
    pthread_join(other, NULL);
}

static bool finishes_the_parents_compiles(void *context) {
    is_holding = false;
    for (int i = 0; i < CHAINS; i++) {
        if (!has_switched(context, i)) return false;
    }
    bool takes_new_ones = context_runs_chain(context, CHAINS) && has_switched(context, CHAINS);
    kerna_context_free(context);
    return takes_new_ones;
}

static bool switches_without_waiting(void *context) {
    is_holding = false;
    for (uint64_t before = UINT64_MAX; stats_in(context).fallbacks != before; usleep(200)) {
        before = stats_in(context).fallbacks;
        if (!context_runs_chain(context, 0)) return false;
    }
    return true;
}

static bool only_frees(void *context) {
    kerna_context_free(context);
    return true;
}

static void fork_in_each_way(kerna_context *context) {
    ck_assert(holds_in_child(finishes_the_parents_compiles, context));
    ck_assert(holds_in_child(switches_without_waiting, context));
    ck_assert(holds_in_child(only_frees, context));
    ck_assert(finishes_the_parents_compiles(context));
}

START_TEST(a_child_forks_at_any_time) {
    kerna_context *context = start_compiles(OPTIONS(.threads = 1, .background = 1));
    delay(_i);
    fork_in_each_way(context);
}

START_TEST(a_child_takes_over_the_compile_under_way) {
    is_holding = true;
    kerna_context *context = start_compiles(BACKGROUND(.threads = 1));
    wait_until_held();
    fork_in_each_way(context);
}

static kerna_context *exiting;

/* LeakSanitizer does not scan a thread's own stack while the thread is on one of Kerna's. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void) {
    return exiting != NULL;
}

static bool exits_amid_compiles(void *turn) {
    exiting = start_compiles(OPTIONS(.threads = 1, .background = 1));
    delay(*(int *)turn);
    exit(0);
}

/* This handler is older than any of LLVM's, so it runs after them. */
static void outlast_compiles(void) {
    if (!has_switched(exiting, CHAINS - 1)) _exit(1);
}

static bool compiles_during_exit(void *turn) {
    return atexit(outlast_compiles) == 0 && exits_amid_compiles(turn);
}

START_TEST(a_process_exits_at_any_time) {
    ck_assert(holds_in_child(exits_amid_compiles, &_i));
    ck_assert(holds_in_child(compiles_during_exit, &_i));
}

static bool is_always_requested(void *user) {
    (void)user;
    return true;
}

START_TEST(a_wait_can_be_interrupted) {
    is_holding = true;
    kerna_context *context = start_compiles(BACKGROUND(.threads = 1));
    kerna_interrupt earlier = kerna_set_interrupt((kerna_interrupt){is_always_requested});
    ck_assert_int_eq(kerna_wait_for_compiles(context), KERNA_ERROR_INTERRUPTED);
    kerna_set_interrupt(earlier);
    is_holding = false;
    ck_assert(has_switched(context, 0));
    kerna_context_free(context);
    ck_assert_int_eq(kerna_wait_for_compiles(NULL), KERNA_ERROR_VALUE);
}

/* With the signal open on Kerna's thread, it would end the process. */
START_TEST(the_thread_takes_no_signal) {
    is_holding = true;
    kerna_context *context = start_compiles(BACKGROUND(.threads = 1));
    wait_until_held();
    sigset_t set, earlier;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, &earlier);
    ck_assert(!sigismember(&earlier, SIGUSR1));
    kill(getpid(), SIGUSR1);
    is_holding = false;
    kerna_context_free(context);
    ck_assert_int_eq(sigwaitinfo(&set, NULL), SIGUSR1);
}

START_TEST(a_call_compiles_for_itself_while_no_thread_can_start) {
    kerna_context *context = context_with(OPTIONS(.threads = 1, .background = 1));
    pthread_attr_t usual, impossible;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, (size_t)1 << 60);
    pthread_setattr_default_np(&impossible);
    ck_assert(context_runs_chain(context, 0));
    ck_assert_uint_eq(stats_in(context).fallbacks, 0);
    pthread_setattr_default_np(&usual);
    ck_assert(context_runs_chain(context, 1));
    ck_assert_uint_eq(stats_in(context).fallbacks, 1);
    ck_assert(has_switched(context, 1));
    kerna_context_free(context);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("background");
    tcase_add_loop_test(tests, the_evaluator_serves_until_the_kernels_come, 0, WORK_COUNT);
    tcase_add_test(tests, a_short_call_takes_threads_only_after_the_switch);
    tcase_add_test(tests, a_bound_call_switches_within_the_scratch_that_it_asked_for);
    tcase_add_loop_test(tests, options_win_over_the_variable, 0, COUNT_OF(settings));
    tcase_add_test(tests, the_options_of_an_earlier_release_end_before_the_new_ones);
    tcase_add_test(tests, many_threads_call_across_the_switch);
    tcase_add_loop_test(tests, a_context_is_freed_at_any_time, 0, DELAYS);
    tcase_add_test(tests, freeing_waits_for_the_compile_under_way);
    tcase_add_loop_test(tests, a_child_forks_at_any_time, 0, DELAYS);
    tcase_add_test(tests, a_child_takes_over_the_compile_under_way);
    tcase_add_loop_test(tests, a_process_exits_at_any_time, 0, DELAYS);
    tcase_add_test(tests, a_wait_can_be_interrupted);
    tcase_add_test(tests, the_thread_takes_no_signal);
    tcase_add_test(tests, a_call_compiles_for_itself_while_no_thread_can_start);
    return test_suite_of("background", tests);
}
