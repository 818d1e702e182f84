/* The endless calls here would take days, so one that is not stopped meets the test's timeout. */
#include "runtime/interrupt.h"
#include "runtime/threads.h"
#include "tests/host/host.h"

#include <kerna/deploy.h>
#include <stdatomic.h>

typedef struct host {
    int patience; /* how many times it lets the work go on */
    pthread_t thread;
    atomic_int asks;
    atomic_bool was_asked_elsewhere;
} host;

static bool runs_out_of_patience(void *user) {
    host *h = user;
    if (!pthread_equal(h->thread, pthread_self())) h->was_asked_elsewhere = true;
    return h->asks++ >= h->patience;
}

static void interrupt_after(host *h, int patience) {
    *h = (host){patience, pthread_self()};
    kerna_set_interrupt((kerna_interrupt){runs_out_of_patience, h});
}

static const float number = 1;
static const int64_t zeros[KERNA_MAX_RANK];

#define BROADCAST(...)                                                                                       \
    {(void *)&number, KERNA_FLOAT32, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__}, zeros}

/* Strides of one element keep these axes from being merged. */
static const float ramp[256];
static const int64_t short_axes[] = {12, 12, 12, 12, 12, 12, 12, 12, 12, 12, 12, 12, 12, 12, 12};
static const int64_t overlapping[] = {4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4};

static const struct {
    const char *text;
    kerna_array input;
} endless[] = {
    {"sum(a)", BROADCAST(INT64_C(1) << 55)},
    {"argmax(a)", BROADCAST(INT64_C(1) << 55)},
    {"max(a, axis=1)", BROADCAST(1000, INT64_C(1) << 45)},
    {"sum(a, axis=0)", BROADCAST(INT64_C(1) << 45, 1000)},
    {"sum(a)", {(void *)ramp, KERNA_FLOAT32, COUNT_OF(short_axes), short_axes, overlapping}},
};

static void expect_to_stop(const kerna_options *options, int index) {
    kerna_context *context = context_with(options);
    kerna_program *program = NULL;
    kerna_call *call = NULL;
    kerna_array result = {0};
    assert_ok(kerna_parse(context, endless[index].text, &program));
    assert_ok(kerna_bind(program, &endless[index].input, 1, NULL, 1, &call));
    host h;
    interrupt_after(&h, 1);
    ck_assert_int_eq(kerna_run(program, &endless[index].input, 1, &result, 1), KERNA_ERROR_INTERRUPTED);
    ck_assert_ptr_null(result.data);
    ck_assert(h.was_asked_elsewhere == (options->executor.run != NULL));
    ck_assert_ptr_eq(kerna_set_interrupt((kerna_interrupt){0}).user, &h);
    ck_assert(context_does_work(context, &works[DENSE]));
    kerna_call_free(call);
    kerna_program_free(program);
    kerna_context_free(context);
}

START_TEST(an_endless_call_stops) {
    expect_to_stop(OPTIONS(.threads = _i % 2 ? 1 : 3), _i);
}

START_TEST(so_it_does_with_the_general_plan) {
    expect_to_stop(OPTIONS(.threads = _i % 2 ? 3 : 1, .plan = "general"), _i);
}

typedef struct errand {
    int count;
    void (*piece)(void *, int);
    void *argument;
} errand;

static void *run_errand(void *argument) {
    const errand *e = argument;
    run_pieces_in_turn(NULL, e->count, e->piece, e->argument);
    return NULL;
}

static void run_pieces_elsewhere(void *user, int count, void (*piece)(void *, int), void *argument) {
    (void)user;
    run_on_threads(1, run_errand, &(errand){count, piece, argument});
}

START_TEST(an_executors_threads_ask_too) {
    expect_to_stop(OPTIONS(.threads = 3, .executor = {run_pieces_elsewhere}), 0);
}

static void outlast_the_caller(void *has_started, int thread, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    if (thread == 0) {
        while (!*(atomic_bool *)has_started) sched_yield();
        return;
    }
    *(atomic_bool *)has_started = true;
    while (!kn_should_stop()) sched_yield();
}

START_TEST(the_caller_asks_after_its_own_tasks_are_done) {
    host h;
    atomic_bool has_started = false;
    interrupt_after(&h, 1);
    ck_assert_int_eq(kn_interruptible_for((kerna_executor){0}, 2, 2, 1, outlast_the_caller, &has_started),
                     KERNA_ERROR_INTERRUPTED);
    ck_assert(!h.was_asked_elsewhere);
}

START_TEST(compiling_stops_between_kernels) {
    kerna_context *context = context_with(NULL);
    kerna_program *program = NULL;
    kerna_call *call = NULL, *bound = NULL;
    assert_ok(parse_chain(context, 0, &program));
    assert_ok(kerna_prepare(program, chain_inputs, 2, NULL, 1, &call));
    host h;
    interrupt_after(&h, 0);
    ck_assert_int_eq(kerna_bind(program, chain_inputs, 2, NULL, 1, &bound), KERNA_ERROR_INTERRUPTED);
    kerna_set_interrupt((kerna_interrupt){0});
    ck_assert(program_runs_chain(program, 0));
    kerna_call_free(call);
    kerna_program_free(program);
    kerna_context_free(context);
}

static bool is_on_the_threads_own_stack(void *unused) {
    (void)unused;
    pthread_attr_t attributes;
    void *stack = NULL;
    size_t bytes = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &stack, &bytes);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack < bytes;
}

START_TEST(planning_stops_and_asks_on_the_threads_own_stack) {
    kerna_context *context = context_with(NULL);
    kerna_program *program = NULL;
    kerna_call *call = NULL;
    assert_ok(parse_chain(context, 0, &program));
    kerna_set_interrupt((kerna_interrupt){is_on_the_threads_own_stack});
    ck_assert_int_eq(kerna_prepare(program, chain_inputs, 2, NULL, 1, &call), KERNA_ERROR_INTERRUPTED);
    kerna_set_interrupt((kerna_interrupt){0});
    ck_assert(program_runs_chain(program, 0));
    kerna_program_free(program);
    kerna_context_free(context);
}

START_TEST(the_bundler_stops_and_can_go_on) {
    kerna_context *context = context_with(OPTIONS(.threads = 1));
    kerna_program *program = NULL;
    kerna_bundler *bundler = NULL;
    const void *bytes = NULL;
    size_t length = 0;
    assert_ok(parse_chain(context, 0, &program));
    assert_ok(kerna_bundler_new(context, NULL, &bundler));
    assert_ok(kerna_bundler_add(bundler, program, chain_inputs, 2, NULL, 0, NULL));
    host h;
    interrupt_after(&h, 0);
    ck_assert_int_eq(kerna_bundler_finish(bundler, NULL, NULL, &bytes, &length), KERNA_ERROR_INTERRUPTED);
    kerna_set_interrupt((kerna_interrupt){0});
    assert_ok(kerna_bundler_finish(bundler, NULL, NULL, &bytes, &length));
    kerna_context *deployed = context_with(OPTIONS(.jit = -1));
    assert_ok(kerna_load_bundle_bytes(deployed, bytes, length));
    ck_assert(context_runs_chain(deployed, 0));
    kerna_context_free(deployed);
    kerna_bundler_free(bundler);
    kerna_program_free(program);
    kerna_context_free(context);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("interrupt");
    tcase_add_loop_test(tests, an_endless_call_stops, 0, COUNT_OF(endless));
    tcase_add_loop_test(tests, so_it_does_with_the_general_plan, 0, COUNT_OF(endless));
    tcase_add_test(tests, an_executors_threads_ask_too);
    tcase_add_test(tests, the_caller_asks_after_its_own_tasks_are_done);
    tcase_add_test(tests, compiling_stops_between_kernels);
    tcase_add_test(tests, planning_stops_and_asks_on_the_threads_own_stack);
    tcase_add_test(tests, the_bundler_stops_and_can_go_on);
    return test_suite_of("interrupt", tests);
}
