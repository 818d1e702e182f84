/* A process calls `exit` while its other threads are inside Kerna. Each process here is a child that has not
 * loaded LLVM yet. One that hangs meets the test's timeout. */
#include "tests/host/host.h"
#include "tests/host/llvm_path.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static kerna_context *context;
static atomic_int next_chain, rounds, failures;
static atomic_bool is_stopped;

static void *compile_until_stopped(void *unused) {
    for (; !is_stopped && !failures; rounds++)
        failures += !context_runs_chain(context, next_chain++ % CHAIN_COUNT);
    return unused;
}

/* Each round parses and plans again, and runs on threads. */
static void *work_until_stopped(void *unused) {
    for (; !is_stopped && !failures; rounds++) failures += !context_does_all_work(context);
    return unused;
}

static void wait_for_rounds(int count) {
    for (int goal = rounds + count; rounds < goal && !failures;) usleep(200);
}

static pthread_t workers[2];

static void start_workers(void *(*body)(void *)) {
    if (kerna_context_new(OPTIONS(.threads = 2), &context) != KERNA_OK) abort();
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        if (pthread_create(&workers[i], NULL, body, NULL) != 0) abort();
    }
}

/* This handler is older than any of LLVM's, so it runs after them. It keeps the process alive until the
 * workers have met whatever those have done. */
static void outlast_workers(void) {
    wait_for_rounds(2 * COUNT_OF(workers));
    is_stopped = true;
    for (size_t i = 0; i < COUNT_OF(workers); i++) pthread_join(workers[i], NULL);
    if (failures || !context_runs_chain(context, next_chain % CHAIN_COUNT)) _exit(1);
}

static void *exit_after_delay(void *microseconds) {
    usleep(*(unsigned *)microseconds);
    exit(0);
}

static bool exits_early(void *microseconds) {
    if (atexit(outlast_workers) != 0) return false;
    start_workers(compile_until_stopped);
    pthread_t other; /* Any thread may be the one to exit. */
    return pthread_create(&other, NULL, exit_after_delay, microseconds) == 0 &&
           pthread_join(other, NULL) == 0;
}

/* The delays end before LLVM is loaded, while it loads, in the first compile and in later ones. */
START_TEST(compiles_go_on_during_exit) {
    unsigned microseconds = 4000U << _i;
    ck_assert(holds_in_child(exits_early, &microseconds));
}

static bool leaves_threads_working;

/* LeakSanitizer does not scan a thread's own stack while the thread is on one of Kerna's. So it would take
 * the memory of a call that is under way for lost. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void) {
    return leaves_threads_working;
}

static bool exits_amid(void *body) {
    leaves_threads_working = true;
    start_workers(*(void *(**)(void *))body);
    wait_for_rounds(3);
    exit(failures);
}

static void *(*const bodies[])(void *) = {compile_until_stopped, work_until_stopped};

START_TEST(exit_need_not_wait_for_threads) {
    ck_assert(holds_in_child(exits_amid, (void *)&bodies[_i]));
}

static void expect_refusal(void) {
    for (size_t i = 0; i < COUNT_OF(workers); i++) pthread_join(workers[i], NULL);
    if (context_runs_chain(context, next_chain++ % CHAIN_COUNT) || !strstr(kerna_last_error(), "is exiting"))
        _exit(1);
}

static bool exits_with_own_llvm(void *unused) {
    (void)unused;
    if (atexit(expect_refusal) != 0 || !dlopen(LLVM_PATH, RTLD_LAZY)) return false;
    return exits_amid((void *)&bodies[0]);
}

START_TEST(compiles_end_before_the_hosts_llvm_does) {
    ck_assert(holds_in_child(exits_with_own_llvm, NULL));
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("exit");
    tcase_add_loop_test(tests, compiles_go_on_during_exit, 0, 6);
    tcase_add_loop_test(tests, exit_need_not_wait_for_threads, 0, COUNT_OF(bodies));
    if (!IS_LLVM_STATIC) tcase_add_test(tests, compiles_end_before_the_hosts_llvm_does);
    return test_suite_of("exit", tests);
}
