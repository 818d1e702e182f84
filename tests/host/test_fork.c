/* A forked child compiles and runs, whatever the parent was doing. One that hangs meets the test's timeout.
 */
#include "tests/host/host.h"

#include <stdatomic.h>

static bool does_all_work(void *context) {
    return context_does_all_work(context);
}

static bool works_in_a_new_context(void *unused) {
    (void)unused;
    kerna_context *context = NULL;
    bool works = !kerna_context_new(OPTIONS(.threads = 3), &context) && context_does_all_work(context);
    kerna_context_free(context);
    return works;
}

START_TEST(after_the_host_ran_openmp) {
    atomic_int members = 0;
#pragma omp parallel num_threads(3)
    members++;
    ck_assert_int_eq(members, 3);
    ck_assert(holds_in_child(works_in_a_new_context, NULL));
}

static bool works_and_so_does_a_child(void *context) {
    return context_does_all_work(context) && holds_in_child(does_all_work, context);
}

START_TEST(after_kerna_ran_in_the_parent) {
    kerna_context *context = context_with(OPTIONS(.threads = 3));
    ck_assert(context_does_all_work(context));
    ck_assert(holds_in_child(works_and_so_does_a_child, context));
    ck_assert(context_does_all_work(context));
    kerna_context_free(context);
}

enum { COMPILERS = 2, CHILDREN = 5 };

typedef struct factory {
    kerna_context *context;
    atomic_int next, wrong;
    atomic_bool is_closed;
} factory;

static void *compile_until_closed(void *argument) {
    factory *factory = argument;
    while (!factory->is_closed)
        factory->wrong += !context_runs_chain(factory->context, factory->next++ % CHAIN_COUNT);
    return NULL;
}

/* Asks for the kernels that the parent's threads were making, and then for a new one. */
static bool takes_over(factory *factory) {
    for (int number = factory->next - COMPILERS; number <= factory->next; number++) {
        if (number >= 0 && !context_runs_chain(factory->context, number % CHAIN_COUNT)) return false;
    }
    return true;
}

/* Pauses spread the forks over the parent's work. */
static void fork_children(factory *factory, uint64_t seed) {
    pid_t children[CHILDREN];
    for (int i = 0; i < CHILDREN; i++) {
        usleep(test_random_between(&seed, 0, 100 << 2 * i));
        if ((children[i] = fork()) == 0) _exit(!takes_over(factory));
    }
    for (int i = 0; i < CHILDREN; i++) {
        int status = -1;
        ck_assert_int_gt(children[i], 0);
        waitpid(children[i], &status, 0);
        ck_assert_int_eq(status, 0);
    }
}

/* Each turn is a new process, so the first forks meet the loading of LLVM and its one-time initializers. */
START_TEST(while_other_threads_load_llvm_and_compile) {
    path folder = make_folder(), manifest = path_in(&folder, "calls.jsonl");
    factory factory = {context_with(
        _i % 2 ? OPTIONS(.threads = 1, .cache_dir = folder.text, .record = manifest.text, .code_bytes = -1)
               : OPTIONS(.threads = 1))};
    pthread_t threads[COMPILERS];
    for (int i = 0; i < COMPILERS; i++) threads[i] = start_thread(compile_until_closed, &factory);
    fork_children(&factory, _i);
    factory.is_closed = true;
    for (int i = 0; i < COMPILERS; i++) pthread_join(threads[i], NULL);
    ck_assert_int_eq(factory.wrong, 0);
    kerna_context_free(factory.context);
    remove_folder(&folder);
}

static void *work_until_closed(void *argument) {
    factory *factory = argument;
    while (!factory->is_closed) factory->wrong += !context_does_all_work(factory->context);
    return NULL;
}

START_TEST(while_another_thread_runs_kernels) {
    factory factory = {context_with(OPTIONS(.threads = 2))};
    ck_assert(context_does_all_work(factory.context));
    pthread_t thread = start_thread(work_until_closed, &factory);
    for (int i = 0; i < CHILDREN; i++) ck_assert(holds_in_child(does_all_work, factory.context));
    factory.is_closed = true;
    pthread_join(thread, NULL);
    ck_assert_int_eq(factory.wrong, 0);
    kerna_context_free(factory.context);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("fork");
    tcase_add_test(tests, after_the_host_ran_openmp);
    tcase_add_test(tests, after_kerna_ran_in_the_parent);
    tcase_add_loop_test(tests, while_other_threads_load_llvm_and_compile, 0, 8);
    tcase_add_test(tests, while_another_thread_runs_kernels);
    return test_suite_of("fork", tests);
}
