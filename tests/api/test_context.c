/* Options, counters, the buffer pool and the lifetimes of handles. */
#include "tests/api/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __aarch64__
#define FOREIGN_TARGET "x86-64-v3"
#else
#define FOREIGN_TARGET "aarch64"
#endif

#define OPTIONS(...) (&(kerna_options){.size = sizeof(kerna_options), __VA_ARGS__})

enum { MIB = 1 << 20 };

static int threads_with(const kerna_options *options) {
    kerna_context *context = NULL;
    assert_ok(kerna_context_new(options, &context));
    int threads = kerna_context_threads(context);
    kerna_context_free(context);
    return threads;
}

START_TEST(dtypes_have_names_and_sizes) {
    for (kerna_dtype dtype = KERNA_BOOL; dtype <= KERNA_FLOAT64; dtype++)
        ck_assert_int_eq(kerna_dtype_from_name(kerna_dtype_name(dtype)), dtype);
    ck_assert_str_eq(kerna_dtype_name(KERNA_BFLOAT16), "bfloat16");
    ck_assert_uint_eq(kerna_dtype_size(KERNA_UINT32), 4);
    ck_assert_ptr_null(kerna_dtype_name(KERNA_DTYPE_NONE));
    ck_assert_uint_eq(kerna_dtype_size((kerna_dtype)99), 0);
    ck_assert_int_eq(kerna_dtype_from_name("complex64"), KERNA_DTYPE_NONE);
}

START_TEST(an_option_wins_over_the_environment) {
    setenv("KERNA_THREADS", "5", 1);
    ck_assert_int_eq(threads_with(NULL), 5);
    ck_assert_int_eq(threads_with(OPTIONS(.threads = 0)), 5);
    ck_assert_int_eq(threads_with(OPTIONS(.threads = 3)), 3);
    unsetenv("KERNA_THREADS");
}

START_TEST(bad_options_are_named) {
    kerna_context *context = NULL;
    assert_fails(kerna_context_new(OPTIONS(.target = "pentium"), &context), KERNA_ERROR_VALUE, "pentium");
    assert_fails(kerna_context_new(OPTIONS(.plan = "best"), &context), KERNA_ERROR_VALUE, "best");
    assert_fails(kerna_context_new(OPTIONS(.threads = -2), &context), KERNA_ERROR_VALUE, "-2");
    assert_fails(kerna_context_set_threads(test_context(), -2), KERNA_ERROR_VALUE, "-2");
    setenv("KERNA_THREADS", "many", 1);
    assert_fails(kerna_context_new(NULL, &context), KERNA_ERROR_VALUE, "KERNA_THREADS");
    unsetenv("KERNA_THREADS");
    ck_assert_ptr_null(context);
}

START_TEST(structs_from_an_older_header_are_not_overrun) {
    kerna_options options = {.size = offsetof(kerna_options, target), .threads = 3, .target = "unread"};
    ck_assert_int_eq(threads_with(&options), 3);
    kerna_stats stats = {.size = offsetof(kerna_stats, disk_hits), .compiles = 9, .disk_hits = 9};
    kerna_context_stats(test_context(), &stats);
    ck_assert_uint_eq(stats.compiles, 0);
    ck_assert_uint_eq(stats.disk_hits, 9);
}

START_TEST(a_foreign_target_dumps_but_does_not_run) {
    kerna_context *context = NULL;
    kerna_program *program = NULL;
    kerna_call *call = NULL;
    char *text = NULL;
    kerna_array a = ARRAY(float_ramp(100, 0, 1), KERNA_FLOAT32, 100);
    assert_ok(kerna_context_new(OPTIONS(.target = FOREIGN_TARGET), &context));
    ck_assert_str_eq(kerna_context_target(context), FOREIGN_TARGET);
    assert_ok(kerna_parse(context, "a + 1", &program));
    assert_ok(kerna_prepare(program, &a, 1, NULL, 1, &call));
    assert_ok(kerna_dump(call, KERNA_STAGE_ASM, &text));
    ck_assert_ptr_nonnull(strstr(text, "add"));
    assert_fails(kerna_run(program, &a, 1, &a, 1), KERNA_ERROR_COMPILE, FOREIGN_TARGET);
    kerna_text_free(text);
    kerna_call_free(call);
    kerna_program_free(program);
    kerna_context_free(context);
}

START_TEST(programs_share_kernels_and_remember_plans) {
    kerna_array a = ARRAY(float_ramp(1000, 0, 1), KERNA_FLOAT32, 1000);
    kerna_array y = ARRAY(float_ramp(1000, 0, 0), KERNA_FLOAT32, 1000);
    kerna_program *program = parsed("a + 1.5");
    for (int i = 0; i < 3; i++) assert_ok(kerna_run(program, &a, 1, &y, 1));
    ck_assert_uint_eq(stats_of(test_context()).plans, 1);
    assert_ok(kerna_run(parsed("other + 2.5"), &a, 1, &y, 1));
    ck_assert_uint_eq(stats_of(test_context()).compiles, 1);
    ck_assert_uint_gt(stats_of(test_context()).compile_ns, 0);
}

START_TEST(the_pool_reuses_buffers_within_its_limit) {
    kerna_context *context = test_context();
    void *first = kerna_buffer_new(context, 8 * MIB);
    ck_assert_uint_eq((uintptr_t)first % 64, 0);
    memset(first, 1, 8 * MIB);
    kerna_buffer_free(first);
    ck_assert_uint_ge(stats_of(context).pool_bytes, 8 * MIB);
    void *second = kerna_buffer_new(context, 8 * MIB);
    ck_assert_uint_eq(stats_of(context).pool_bytes, 0);
    kerna_buffer_free(second);
    kerna_pool_trim(context);
    ck_assert_uint_eq(stats_of(context).pool_bytes, 0);
    kerna_pool_set_limit(context, MIB);
    kerna_buffer_free(kerna_buffer_new(context, 8 * MIB));
    ck_assert_uint_eq(stats_of(context).pool_bytes, 0);
    ck_assert_ptr_null(kerna_buffer_new(context, SIZE_MAX - 8));
}

START_TEST(freeing_null_does_nothing) {
    kerna_array_free(NULL);
    kerna_buffer_free(NULL);
    kerna_builder_free(NULL);
    kerna_call_free(NULL);
    kerna_context_free(NULL);
    kerna_program_free(NULL);
    kerna_text_free(NULL);
    char version[32];
    (void)snprintf(version, sizeof version, "%d.%d.%d", KERNA_VERSION_MAJOR, KERNA_VERSION_MINOR,
                   KERNA_VERSION_PATCH);
    ck_assert_str_eq(kerna_version(), version);
}

/* The loop's index picks one of the 24 orders. Whatever is left must work after each step. */
START_TEST(handles_are_freed_in_any_order) {
    enum { LENGTH = 100000 };
    enum { CONTEXT, PROGRAM, CALL, RESULT, HANDLES };
    kerna_array a = ARRAY(float_ramp(LENGTH, 0, 1), KERNA_FLOAT32, LENGTH);
    const float *expected = float_ramp(LENGTH, 1, 1);
    kerna_context *context = context_for_mode(0);
    kerna_program *program = NULL;
    kerna_call *call = NULL;
    kerna_array result = {0};
    assert_ok(kerna_parse(context, "a + 1", &program));
    assert_ok(kerna_bind(program, &a, 1, NULL, 1, &call));
    assert_ok(kerna_run(program, &a, 1, &result, 1));
    int left[] = {CONTEXT, PROGRAM, CALL, RESULT};
    for (int count = HANDLES, order = _i; count > 0; order /= count--) {
        switch (left[order % count]) {
        case CONTEXT: kerna_context_free(context); break;
        case PROGRAM: kerna_program_free(program), program = NULL; break;
        case CALL: kerna_call_free(call), call = NULL; break;
        case RESULT: kerna_array_free(&result); break;
        }
        left[order % count] = left[count - 1];
        kerna_array y = ARRAY(float_ramp(LENGTH, 0, 0), KERNA_FLOAT32, LENGTH);
        if (program) assert_ok(kerna_run(program, &a, 1, &y, 1));
        if (call) assert_ok(kerna_call_run(call, (const void *[]){a.data}, &y.data, NULL, 0));
        if (program || call) assert_holds(&y, KERNA_FLOAT32, expected, LENGTH * sizeof *expected);
        if (result.data) assert_holds(&result, KERNA_FLOAT32, expected, LENGTH * sizeof *expected);
    }
}

Suite *test_suite(void) {
    Suite *suite = suite_create("context");
    TCase *tests = add_case(suite, "context");
    tcase_add_test(tests, dtypes_have_names_and_sizes);
    tcase_add_test(tests, an_option_wins_over_the_environment);
    tcase_add_test(tests, bad_options_are_named);
    tcase_add_test(tests, structs_from_an_older_header_are_not_overrun);
    tcase_add_test(tests, a_foreign_target_dumps_but_does_not_run);
    tcase_add_test(tests, programs_share_kernels_and_remember_plans);
    tcase_add_test(tests, the_pool_reuses_buffers_within_its_limit);
    tcase_add_test(tests, freeing_null_does_nothing);
    tcase_add_loop_test(tests, handles_are_freed_in_any_order, 0, 24);
    return suite;
}
