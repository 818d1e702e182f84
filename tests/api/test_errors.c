/* Bad programs and bad operands get a status and a message, and nothing is written. */
#include "tests/api/fixture.h"

#include <kerna/deploy.h>
#include <pthread.h>
#include <string.h>

/* Each has the one input a, of shape (2, 3). */
static const struct {
    const char *text;
    kerna_status status;
    const char *message;
} bad_programs[] = {
    {"b = a\nb + * 2", KERNA_ERROR_SYNTAX, "line 2, column 5"},
    {"frobnicate(a)", KERNA_ERROR_SYNTAX, "frobnicate"},
    {"a & a", KERNA_ERROR_TYPE, "float32"},
    {"a + a.T", KERNA_ERROR_VALUE, "(3, 2)"},
    {"sum(a, axis=2)", KERNA_ERROR_AXIS, "2"},
    {"a[7]", KERNA_ERROR_INDEX, "7"},
    {"int8(a) * 1000", KERNA_ERROR_OVERFLOW, "1000"},
    {"argsort(a)", KERNA_ERROR_UNSUPPORTED, "argsort"},
    {"broadcast_to(a, (100000000000000, 2, 3)) + 1", KERNA_ERROR_MEMORY, ""},
    {"broadcast_to(a, (2**40, 2**40, 2, 3)) + 1", KERNA_ERROR_LIMIT, ""},
};

START_TEST(each_kind_of_mistake_has_its_status) {
    kerna_array a = ARRAY(float_ramp(6, 0, 1), KERNA_FLOAT32, 2, 3);
    assert_fails(try_evaluate(bad_programs[_i].text, &a, 1), bad_programs[_i].status,
                 bad_programs[_i].message);
}

START_TEST(operand_counts_must_match) {
    kerna_array a = ARRAY(float_ramp(3, 0, 1), KERNA_FLOAT32, 3);
    kerna_program *program = parsed("a + b");
    assert_fails(kerna_run(program, LIST(a), LIST({0})), KERNA_ERROR_VALUE, "input");
    assert_fails(kerna_run(program, LIST(a, a), LIST({0}, {0})), KERNA_ERROR_VALUE, "output");
}

static void check_bad_input(kerna_array input, kerna_status status) {
    assert_fails(try_evaluate("weights + 1", &input, 1), status, "weights");
}

START_TEST(malformed_inputs_are_named) {
    float *x = float_ramp(6, 0, 1);
    const int64_t *zeros = test_memory(KERNA_MAX_RANK + 1, sizeof *zeros);
    check_bad_input(ARRAY(x, KERNA_DTYPE_NONE, 6), KERNA_ERROR_TYPE);
    check_bad_input(ARRAY(x, (kerna_dtype)99, 6), KERNA_ERROR_TYPE);
    check_bad_input(WEAK(x, KERNA_FLOAT32), KERNA_ERROR_TYPE);
    check_bad_input(WEAK(NULL, KERNA_FLOAT64), KERNA_ERROR_VALUE);
    check_bad_input(ARRAY(x, KERNA_FLOAT32, -6), KERNA_ERROR_VALUE);
    check_bad_input(ARRAY(NULL, KERNA_FLOAT32, 6), KERNA_ERROR_VALUE);
    check_bad_input((kerna_array){x, KERNA_FLOAT32, .rank = -1}, KERNA_ERROR_VALUE);
    check_bad_input((kerna_array){x, KERNA_FLOAT32, .rank = 1, .shape = NULL}, KERNA_ERROR_VALUE);
    check_bad_input((kerna_array){x, KERNA_FLOAT32, .reserved = x}, KERNA_ERROR_VALUE);
    check_bad_input((kerna_array){x, KERNA_FLOAT32, KERNA_MAX_RANK + 1, zeros}, KERNA_ERROR_LIMIT);
    check_bad_input(ARRAY(x, KERNA_FLOAT32, INT64_MAX / 2, 4), KERNA_ERROR_LIMIT);
    check_bad_input((kerna_array){x, KERNA_FLOAT32, 1, EXTENTS(6), EXTENTS(INT64_MAX / 2)},
                    KERNA_ERROR_LIMIT);
}

/* The first output is fine, and must stay unwritten. */
static void check_bad_output(kerna_array output, kerna_status status, const char *message) {
    kerna_array a = ARRAY(float_ramp(6, 1, 1), KERNA_FLOAT32, 2, 3);
    kerna_array first = ARRAY(float_ramp(6, 0, 0), KERNA_FLOAT32, 2, 3);
    assert_fails(kerna_run(parsed("a + 1, a * 2"), &a, 1, LIST(first, output)), status, message);
    assert_values(&first, KERNA_FLOAT32, float, 0, 0, 0, 0, 0, 0);
}

START_TEST(unusable_outputs_are_refused) {
    float *y = float_ramp(12, 0, 0);
    const int64_t *shape = EXTENTS(2, 3);
    check_bad_output(ARRAY(y, KERNA_FLOAT32, 3, 2), KERNA_ERROR_VALUE, "(3, 2)");
    check_bad_output(ARRAY(y, KERNA_FLOAT32, 2, 2, 3), KERNA_ERROR_VALUE, "(2, 2, 3)");
    check_bad_output(ARRAY(y, KERNA_INT32, 2, 3), KERNA_ERROR_TYPE, "int32");
    check_bad_output(ARRAY(NULL, KERNA_FLOAT32, 2, 3), KERNA_ERROR_VALUE, "out1");
    check_bad_output((kerna_array){y, KERNA_FLOAT32, 2, shape, NULL, KERNA_ARRAY_READ_ONLY},
                     KERNA_ERROR_VALUE, "read-only");
    check_bad_output((kerna_array){y, KERNA_FLOAT32, 2, shape, EXTENTS(0, 4)}, KERNA_ERROR_VALUE, "overlap");
    check_bad_output((kerna_array){y, KERNA_FLOAT32, 2, shape, EXTENTS(8, 4)}, KERNA_ERROR_VALUE, "overlap");
    check_bad_output((kerna_array){y, KERNA_FLOAT32, 2, shape, EXTENTS(12, 2)}, KERNA_ERROR_VALUE, "overlap");
}

START_TEST(outputs_that_overlap_each_other_are_refused) {
    kerna_array a = ARRAY(float_ramp(3, 1, 1), KERNA_FLOAT32, 3);
    float *y = float_ramp(6, 0, 0);
    kerna_program *program = parsed("a + 1, a * 2");
    assert_fails(kerna_run(program, &a, 1, LIST(ARRAY(y, KERNA_FLOAT32, 3), ARRAY(y + 2, KERNA_FLOAT32, 3))),
                 KERNA_ERROR_VALUE, "overlap");
    kerna_call *call = NULL;
    assert_ok(kerna_bind(program, &a, 1, NULL, 2, &call));
    assert_fails(kerna_call_run(call, (const void *[]){a.data}, (void *[]){y, y}, NULL, 0), KERNA_ERROR_VALUE,
                 "overlap");
    assert_values(&ARRAY(y, KERNA_FLOAT32, 6), KERNA_FLOAT32, float, 0, 0, 0, 0, 0, 0);
    kerna_call_free(call);
}

START_TEST(a_failed_run_keeps_no_outputs) {
    kerna_array a = ARRAY(((int32_t[]){2, -1}), KERNA_INT32, 2);
    kerna_array outputs[2] = {0};
    assert_fails(kerna_run(parsed("a + 1, a ** a"), &a, 1, outputs, 2), KERNA_ERROR_VALUE, "negative");
    ck_assert_ptr_null(outputs[0].owner);
    ck_assert_int_eq(outputs[0].dtype, KERNA_DTYPE_NONE);
}

static void *fail_to_parse(void *context) {
    kerna_program *program = NULL;
    kerna_parse(context, "theirs(a)", &program);
    return strstr(kerna_last_error(), "theirs") ? context : NULL;
}

static void check_undescribed_output(kerna_array input, kerna_array output, const char *cause) {
    kerna_program *program = parsed("twice = a * 2; twice");
    kerna_array fine = {.flags = KERNA_ARRAY_OWN_PATTERN};
    assert_ok(kerna_run(program, &input, 1, &fine, 1)); /* so that a plan is remembered */
    kerna_array_free(&fine);

    kerna_call *call = NULL;
    kerna_bundler *bundler = NULL;
    assert_fails(kerna_run(program, &input, 1, &output, 1), KERNA_ERROR_VALUE, cause);
    ck_assert_ptr_null(output.owner);
    assert_fails(kerna_prepare(program, &input, 1, &output, 1, &call), KERNA_ERROR_VALUE, cause);
    assert_fails(kerna_bind(program, &input, 1, &output, 1, &call), KERNA_ERROR_VALUE, cause);
    assert_ok(kerna_bundler_new(test_context(), NULL, &bundler));
    assert_fails(kerna_bundler_add(bundler, program, &input, 1, &output, 1, NULL), KERNA_ERROR_VALUE, cause);
    kerna_bundler_free(bundler);
    if (!input.pattern) return;
    assert_ok(kerna_bind(program, &input, 1, NULL, 1, &call));
    assert_fails(kerna_call_run(call, (const void *[]){&input}, (void *[]){&output}, NULL, 0),
                 KERNA_ERROR_VALUE, cause);
    kerna_call_free(call);
}

START_TEST(an_output_to_allocate_has_its_flags_and_reserved_checked) {
    kerna_pattern diagonal = {KERNA_CSR, KERNA_INT32, 2, (int32_t[]){0, 1, 2}, (int32_t[]){0, 1}};
    kerna_array input = ARRAY(float_ramp(4, 0, 1), KERNA_FLOAT32, 2, 2);
    input.pattern = _i ? &diagonal : NULL;
    check_undescribed_output(input, (kerna_array){.reserved = &input}, "output 'twice' sets `reserved`");
    for (uint32_t flag = 1; flag; flag *= 2) {
        if (flag != KERNA_ARRAY_OWN_PATTERN)
            check_undescribed_output(input, (kerna_array){.flags = flag}, "can have no flag");
    }
}

START_TEST(each_thread_has_its_own_message) {
    assert_fails(try_evaluate("mine(a)", NULL, 0), KERNA_ERROR_SYNTAX, "mine");
    pthread_t thread;
    void *saw_its_own = NULL;
    ck_assert_int_eq(pthread_create(&thread, NULL, fail_to_parse, test_context()), 0);
    ck_assert_int_eq(pthread_join(thread, &saw_its_own), 0);
    ck_assert_ptr_nonnull(saw_its_own);
    ck_assert_ptr_nonnull(strstr(kerna_last_error(), "mine"));
}

Suite *test_suite(void) {
    Suite *suite = suite_create("errors");
    TCase *tests = add_case(suite, "errors");
    tcase_add_loop_test(tests, each_kind_of_mistake_has_its_status, 0, (int)COUNT_OF(bad_programs));
    tcase_add_test(tests, operand_counts_must_match);
    tcase_add_test(tests, malformed_inputs_are_named);
    tcase_add_test(tests, unusable_outputs_are_refused);
    tcase_add_test(tests, outputs_that_overlap_each_other_are_refused);
    tcase_add_loop_test(tests, an_output_to_allocate_has_its_flags_and_reserved_checked, 0, 2);
    tcase_add_test(tests, a_failed_run_keeps_no_outputs);
    tcase_add_test(tests, each_thread_has_its_own_message);
    return suite;
}
