/* Kerna is opened in a forked child, so it never saw the fork. This program links none of it. */
#include "tests/host/library_path.h"
#include "tests/runtime/concurrency.h"

#include <dlfcn.h>
#include <kerna/kerna.h>
#include <stdatomic.h>

#define CALL(library, function, ...) ((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

static bool loads_kerna_and_sums(void *unused) {
    (void)unused;
    enum { COUNT = 1 << 20 };
    static int32_t numbers[COUNT];
    for (int i = 0; i < COUNT; i++) numbers[i] = i;
    int64_t sum = 0;
    kerna_array input = {numbers, KERNA_INT32, 1, &(int64_t){COUNT}}, output = {&sum, KERNA_INT64};
    kerna_options options = {sizeof options, .threads = 3};
    kerna_context *context = NULL;
    kerna_program *program = NULL;
    void *library = dlopen(KERNA_LIBRARY_PATH, RTLD_NOW | RTLD_LOCAL);
    return library && !CALL(library, kerna_context_new, &options, &context) &&
           !CALL(library, kerna_parse, context, "sum(a)", &program) &&
           !CALL(library, kerna_run, program, &input, 1, &output, 1) &&
           sum == (int64_t)COUNT * (COUNT - 1) / 2;
}

START_TEST(in_a_child_of_a_host_that_ran_openmp) {
    atomic_int members = 0;
#pragma omp parallel num_threads(3)
    members++;
    ck_assert_int_eq(members, 3);
    ck_assert(holds_in_child(loads_kerna_and_sums, NULL));
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("late load");
    tcase_add_test(tests, in_a_child_of_a_host_that_ran_openmp);
    return test_suite_of("late load", tests);
}
