/* kerna_call_profile. tests/python/test_command_bench.py checks what it counts for many kinds of kernel. */
#include "tests/api/fixture.h"

#include <inttypes.h>
#include <kerna/inspect.h>
#include <stdio.h>

enum { LENGTH = 300000, MOST_STEPS = 8 };

typedef struct step_log {
    kerna_step steps[MOST_STEPS];
    char names[MOST_STEPS][16];
    size_t count;
} step_log;

static void note(void *user, const kerna_step *step) {
    step_log *seen = user;
    ck_assert_uint_lt(seen->count, MOST_STEPS);
    (void)snprintf(seen->names[seen->count], sizeof *seen->names, "%s", step->kernel);
    seen->steps[seen->count++] = *step;
}

static void assert_in_plan(const kerna_call *call, const step_log *seen) {
    char *plan = NULL, key[32];
    assert_ok(kerna_dump(call, KERNA_STAGE_PLAN, &plan));
    const char *at = plan;
    for (size_t i = 0; i < seen->count; i++) {
        (void)snprintf(key, sizeof key, "key: %016" PRIx64, seen->steps[i].key);
        at = strstr(at, seen->names[i]);
        ck_assert_ptr_nonnull(at);
        at = strstr(at, "key: ");
        ck_assert_ptr_nonnull(at);
        ck_assert_mem_eq(at, key, strlen(key));
    }
    kerna_text_free(plan);
}

/* The two outputs have nothing in common, so they are steps of one wave. */
START_TEST(each_step_is_reported_and_the_results_are_those_of_a_run) {
    use_mode(_i);
    const char *text = "x * 2 + 1, -y";
    float *x = float_ramp(LENGTH, 0, 1), *y = float_ramp(LENGTH / 2, 5, 1);
    float *first = test_memory(LENGTH, sizeof *first), *second = test_memory(LENGTH / 2, sizeof *second);
    kerna_array inputs[] = {ARRAY(x, KERNA_FLOAT32, LENGTH), ARRAY(y, KERNA_FLOAT32, LENGTH / 2)};
    kerna_call *call = NULL;
    step_log seen = {0};
    assert_ok(kerna_prepare(parsed(text), inputs, 2, NULL, 2, &call));
    assert_ok(kerna_call_profile(call, (const void *[]){x, y}, (void *[]){first, second}, note, &seen));

    const kerna_array *expected = evaluate(text, inputs, 2);
    assert_holds(&expected[0], KERNA_FLOAT32, first, LENGTH * sizeof *first);
    assert_holds(&expected[1], KERNA_FLOAT32, second, LENGTH / 2 * sizeof *second);
    ck_assert_uint_eq(seen.count, 2); /* and none from the ordinary run since */
    ck_assert_uint_eq(seen.steps[0].bytes, 2 * sizeof *x * LENGTH);
    ck_assert_uint_eq(seen.steps[0].operations, 2 * (uint64_t)LENGTH);
    ck_assert_uint_eq(seen.steps[1].bytes, sizeof *y * LENGTH);
    ck_assert_uint_eq(seen.steps[1].operations, LENGTH / 2);
    ck_assert_uint_gt(seen.steps[0].nanoseconds, 0);
    ck_assert_int_eq(seen.steps[0].is_evaluated, _i == mode_count() - 1);
    assert_in_plan(call, &seen);
    kerna_call_free(call);
}

START_TEST(a_run_that_fails_has_no_visits) {
    float table[3] = {0}, result[2];
    int64_t indices[] = {1, 7};
    const void *inputs[] = {table, indices};
    kerna_call *call = NULL;
    step_log seen = {0};
    assert_ok(kerna_bind(parsed("t[i]"), LIST(ARRAY(table, KERNA_FLOAT32, 3), ARRAY(indices, KERNA_INT64, 2)),
                         NULL, 1, &call));
    assert_fails(kerna_call_profile(call, inputs, (void *[]){result}, note, &seen), KERNA_ERROR_INDEX,
                 "index 7");
    assert_fails(kerna_call_profile(NULL, inputs, (void *[]){result}, note, &seen), KERNA_ERROR_VALUE,
                 "call");
    assert_fails(kerna_call_profile(call, inputs, (void *[]){result}, NULL, NULL), KERNA_ERROR_VALUE,
                 "visitor");
    ck_assert_uint_eq(seen.count, 0);
    kerna_call_free(call);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("profile");
    TCase *tests = add_case(suite, "profile");
    tcase_add_loop_test(tests, each_step_is_reported_and_the_results_are_those_of_a_run, 0, mode_count());
    tcase_add_test(tests, a_run_that_fails_has_no_visits);
    return suite;
}
