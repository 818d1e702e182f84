/* Runs, prepared and bound calls, scratch memory and overlap. */
#include "tests/api/fixture.h"

#include <pthread.h>
#include <string.h>

#define POINTERS(...) ((void *[]){__VA_ARGS__})

static kerna_call *bound(const char *text, const kerna_array *inputs, size_t input_count) {
    kerna_program *program = parsed(text);
    kerna_call *call = NULL;
    assert_ok(kerna_bind(program, inputs, input_count, NULL, kerna_program_output_count(program), &call));
    return call;
}

static kerna_status run(kerna_call *call, void **inputs, void **outputs) {
    return kerna_call_run(call, (const void *const *)inputs, outputs, NULL, 0);
}

START_TEST(names_and_positions) {
    kerna_program *program = parsed("d = y - x; lo = min(d); lo, d * z");
    ck_assert_uint_eq(kerna_program_input_count(program), 3);
    ck_assert_str_eq(kerna_program_input_name(program, 0), "y");
    ck_assert_ptr_null(kerna_program_input_name(program, 3));
    ck_assert_int_eq(kerna_program_input_index(program, "z"), 2);
    ck_assert_int_eq(kerna_program_input_index(program, "d"), -1);
    ck_assert_str_eq(kerna_program_output_name(program, 1), "out1");
    ck_assert_ptr_null(kerna_program_output_name(program, 2));
    ck_assert_int_eq(kerna_program_output_index(program, "lo"), 0);
    ck_assert(kerna_program_returns_tuple(program));
    ck_assert(kerna_program_returns_tuple(parsed("a,")));
    ck_assert(!kerna_program_returns_tuple(parsed("a")));
}

START_TEST(text_need_not_end_in_a_nul) {
    const char text[] = {'a', '+', 'b', 'c'};
    kerna_program *program = NULL;
    assert_ok(kerna_parse_bytes(test_context(), text, 3, &program));
    ck_assert_str_eq(kerna_program_input_name(program, 1), "b");
    kerna_program_free(program);
}

START_TEST(a_given_name_makes_a_constant_an_input) {
    const char text[] = "pi * x + np.pi + where(inf > y, nan, inf) + True",
               *names[] = {"True", "z", "x", "pi"};
    kerna_program *program = NULL;
    assert_ok(kerna_parse_with_names(test_context(), text, strlen(text), names, COUNT_OF(names), &program));
    ck_assert_uint_eq(kerna_program_input_count(program), 3);
    ck_assert_str_eq(kerna_program_input_name(program, 0), "x");
    ck_assert_int_eq(kerna_program_input_index(program, "y"), 1);
    ck_assert_int_eq(kerna_program_input_index(program, "pi"), 2);
    ck_assert_str_eq(kerna_program_constant_name(program, 0), "inf");
    ck_assert_str_eq(kerna_program_constant_name(program, 1), "nan");
    ck_assert_ptr_null(kerna_program_constant_name(program, 2));
    kerna_program_free(program);
    ck_assert_int_eq(kerna_parse_with_names(test_context(), text, 2, NULL, 1, &program), KERNA_ERROR_VALUE);
    names[1] = NULL;
    ck_assert_int_eq(kerna_parse_with_names(test_context(), text, 2, names, 2, &program), KERNA_ERROR_VALUE);
}

START_TEST(a_run_fills_given_outputs_and_allocates_the_rest) {
    double sums[2];
    kerna_array outputs[] = {ARRAY(sums, KERNA_FLOAT64, 2), {0}};
    assert_ok(kerna_run(parsed("sum(a, axis=1), a * 2"),
                        LIST(ARRAY(float_ramp(6, 1, 1), KERNA_FLOAT32, 2, 3)), outputs, 2));
    assert_values(&outputs[1], KERNA_FLOAT32, float, 2, 4, 6, 8, 10, 12);
    ck_assert_mem_eq(outputs[1].strides, EXTENTS(12, 4), 2 * sizeof(int64_t));
    kerna_array_free(&outputs[0]);
    kerna_array_free(&outputs[1]);
    assert_values(&outputs[0], KERNA_FLOAT64, double, 6, 15);
    ck_assert_ptr_null(outputs[1].data);
    ck_assert_int_eq(outputs[1].dtype, KERNA_DTYPE_NONE);
}

START_TEST(preparing_infers_outputs_without_data_or_compiling) {
    kerna_array a = ARRAY(NULL, KERNA_INT16, 7, 5, 3);
    a.strides = EXTENTS(2, 14, 70);
    kerna_call *call = NULL;
    assert_ok(kerna_prepare(parsed("sum(a, axis=1)"), &a, 1, NULL, 1, &call));
    const kerna_array *sum = kerna_call_output(call, 0);
    ck_assert_int_eq(sum->dtype, KERNA_INT64);
    ck_assert_int_eq(sum->rank, 2);
    ck_assert_mem_eq(sum->shape, EXTENTS(7, 3), 2 * sizeof(int64_t));
    ck_assert_mem_eq(sum->strides, EXTENTS(8, 56), 2 * sizeof(int64_t));
    ck_assert_ptr_null(kerna_call_output(call, 1));
    ck_assert_uint_eq(stats_of(test_context()).compiles, 0);
    ck_assert(!kerna_call_is_brief(call));
    kerna_call_free(call);
}

START_TEST(a_bound_call_takes_new_data_without_planning_or_compiling) {
    kerna_call *call =
        bound("a * k", LIST(ARRAY(NULL, KERNA_FLOAT32, 128), WEAK(&(double){1}, KERNA_FLOAT64)));
    kerna_stats before = stats_of(test_context());
    ck_assert(kerna_call_is_brief(call));
    for (int i = 1; i < 5; i++) {
        float *y = float_ramp(128, 0, 0);
        assert_ok(run(call, POINTERS(float_ramp(128, (float)i, 1), &(double){i}), POINTERS(y)));
        ck_assert_mem_eq(y, float_ramp(128, (float)(i * i), (float)i), 128 * sizeof *y);
    }
    ck_assert_uint_eq(stats_of(test_context()).compiles, before.compiles);
    ck_assert_uint_eq(stats_of(test_context()).plans, before.plans);
    kerna_call_free(call);
}

START_TEST(a_bound_call_checks_each_scalar_anew) {
    uint8_t x = 1;
    uint8_t y = 0;
    kerna_call *call = bound("a + k", LIST(SCALAR(&x, KERNA_UINT8), WEAK(&(int64_t){1}, KERNA_INT64)));
    assert_fails(run(call, POINTERS(&x, &(int64_t){300}), POINTERS(&y)), KERNA_ERROR_OVERFLOW, "300");
    ck_assert_uint_eq(y, 0);
    kerna_call_free(call);
}

START_TEST(a_large_call_is_not_brief) {
    kerna_call *call = bound("a + 1", LIST(ARRAY(NULL, KERNA_FLOAT32, 10000000)));
    ck_assert(!kerna_call_is_brief(call));
    kerna_call_free(call);
}

START_TEST(the_caller_may_supply_scratch_memory) {
    use_mode(_i);
    enum { ROWS = 2048, COLUMNS = 100, BYTES = ROWS * COLUMNS * sizeof(float) };
    kerna_array a = ARRAY(float_ramp(ROWS * COLUMNS, 0, 1), KERNA_FLOAT32, ROWS, COLUMNS);
    const char *text = "a - mean(a) - max(a, axis=0)";
    kerna_call *call = bound(text, &a, 1);
    size_t needed = kerna_call_scratch_bytes(call);
    ck_assert_uint_gt(needed, 0);
    char *scratch = test_memory(needed + 2, 1);
    memset(scratch, 0xff, needed + 2);
    void *y = test_memory(BYTES, 1);
    const void *input = a.data;
    assert_fails(kerna_call_run(call, &input, &y, scratch, 1), KERNA_ERROR_VALUE, "scratch");
    assert_ok(kerna_call_run(call, &input, &y, scratch + 1, needed));
    ck_assert(scratch[0] == (char)0xff && scratch[needed + 1] == (char)0xff);
    assert_holds(evaluate(text, &a, 1), KERNA_FLOAT32, y, BYTES);
    kerna_call_free(call);
}

START_TEST(a_bound_call_follows_changes_of_overlap) {
    enum { LENGTH = 5000 };
    kerna_call *call = bound("a * 2", LIST(ARRAY(NULL, KERNA_FLOAT32, LENGTH)));
    const int shifts[] = {LENGTH, 0, 1, -1, 17, -LENGTH + 1, LENGTH};
    for (size_t i = 0; i < COUNT_OF(shifts); i++) {
        float *x = float_ramp(3 * LENGTH, -LENGTH, 1) + LENGTH;
        assert_ok(run(call, POINTERS(x), POINTERS(x + shifts[i])));
        ck_assert_mem_eq(x + shifts[i], float_ramp(LENGTH, 0, 2), LENGTH * sizeof *x);
    }
    kerna_call_free(call);
}

static const char *const in_place_programs[] = {
    "a + 1",
    "a.T",
    "a[::-1, ::-1]",
    "a - a[0]",
    "a @ a",
    "a / sum(a, axis=0)",
    "a - max(a, axis=1, keepdims=True)",
    "a + a[:, :1]",
    "a * a[5, 7]",
};

START_TEST(in_place_gives_what_a_new_output_gets) {
    enum { SIDE = 301, BYTES = SIDE * SIDE * sizeof(float) };
    float *x = test_memory(BYTES, 1);
    for (int i = 0; i < SIDE * SIDE; i++) x[i] = (float)(i % 23 + 1);
    kerna_array a = ARRAY(x, KERNA_FLOAT32, SIDE, SIDE);
    kerna_array apart = ARRAY(test_memory(BYTES, 1), KERNA_FLOAT32, SIDE, SIDE);
    kerna_program *program = parsed(in_place_programs[_i]);
    assert_ok(kerna_run(program, &a, 1, &apart, 1));
    assert_ok(kerna_run(program, &a, 1, &a, 1));
    assert_holds(&a, KERNA_FLOAT32, apart.data, BYTES);
}

START_TEST(outputs_may_exchange_inputs) {
    kerna_array a = ARRAY(float_ramp(3, 1, 1), KERNA_FLOAT32, 3);
    kerna_array b = ARRAY(float_ramp(3, 4, 1), KERNA_FLOAT32, 3);
    assert_ok(kerna_run(parsed("a, b"), LIST(a, b), LIST(b, a)));
    assert_values(&a, KERNA_FLOAT32, float, 4, 5, 6);
    assert_values(&b, KERNA_FLOAT32, float, 1, 2, 3);
}

START_TEST(interleaved_outputs_do_not_overlap) {
    float pairs[6];
    kerna_array outputs[] = {ARRAY(pairs, KERNA_FLOAT32, 3), ARRAY(pairs + 1, KERNA_FLOAT32, 3)};
    outputs[0].strides = outputs[1].strides = EXTENTS(8);
    assert_ok(kerna_run(parsed("a, -a"), LIST(ARRAY(float_ramp(3, 1, 1), KERNA_FLOAT32, 3)), outputs, 2));
    assert_values(&ARRAY(pairs, KERNA_FLOAT32, 6), KERNA_FLOAT32, float, 1, -1, 2, -2, 3, -3);
}

static bool has_flexible_plan(kerna_call *call) {
    char *text = NULL;
    assert_ok(kerna_dump(call, KERNA_STAGE_PLAN, &text));
    bool is_flexible = strstr(text, "this plan is flexible");
    kerna_text_free(text);
    kerna_call_free(call);
    return is_flexible;
}

START_TEST(binding_a_shape_makes_it_steady) {
    static float x[1000 * 7], sums[1000];
    kerna_context *context = NULL;
    kerna_program *program = NULL;
    assert_ok(kerna_context_new(&(kerna_options){sizeof(kerna_options), .background = _i}, &context));
    assert_ok(kerna_parse(context, "sum(x, axis=1)", &program));
    kerna_array input = {x, KERNA_FLOAT32, 2, (int64_t[]){1000, 5}};
    kerna_array output = {sums, KERNA_FLOAT32, 1, (int64_t[]){1000}};
    assert_ok(kerna_run(program, &input, 1, &output, 1));
    input.shape = (int64_t[]){1000, 7};
    kerna_call *call = NULL;
    assert_ok(kerna_prepare(program, &input, 1, NULL, 1, &call));
    ck_assert(has_flexible_plan(call));
    assert_ok(kerna_bind(program, &input, 1, NULL, 1, &call));
    ck_assert(!has_flexible_plan(call));
    kerna_program_free(program);
    kerna_context_free(context);
}

START_TEST(each_stage_can_be_dumped) {
    const char *const marks[] = {[KERNA_STAGE_PLAN] = "float32",
                                 [KERNA_STAGE_IR] = "fadd <",
                                 [KERNA_STAGE_OPT] = "fadd <",
                                 [KERNA_STAGE_ASM] = "ret",
                                 [KERNA_STAGE_TENSORS] = "float32[1000] = add(t0, t1)"};
    kerna_call *call = bound("a + 1", LIST(ARRAY(NULL, KERNA_FLOAT32, 1000)));
    char *text = NULL;
    for (kerna_stage stage = KERNA_STAGE_PLAN; stage <= KERNA_STAGE_TENSORS; stage++) {
        assert_ok(kerna_dump(call, stage, &text));
        ck_assert_ptr_nonnull(strstr(text, marks[stage]));
        kerna_text_free(text);
    }
    assert_fails(kerna_dump(call, (kerna_stage)9, &text), KERNA_ERROR_VALUE, "stage");
    kerna_call_free(call);
}

enum { CALLERS = 8, ROUNDS = 150, MOST_ONES = 400000 };

typedef struct {
    kerna_program *program;
    kerna_call *call; /* on MOST_ONES elements */
    float *ones;
    uint64_t seed;
    int wrong;
} caller;

/* Meets more lengths than a program remembers, so that plans are dropped while others use them. */
static void *call_repeatedly(void *argument) {
    caller *self = argument;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t length = test_random_between(&self->seed, 1, round % 4 ? 200 : MOST_ONES);
        double k = (double)test_random_between(&self->seed, 1, 9);
        float sum = 0;
        kerna_status status =
            kerna_run(self->program, LIST(ARRAY(self->ones, KERNA_FLOAT32, length), WEAK(&k, KERNA_FLOAT64)),
                      LIST(SCALAR(&sum, KERNA_FLOAT32)));
        self->wrong += status != KERNA_OK || sum != (double)length * k;
        if (round % 10) continue;
        status = run(self->call, POINTERS(self->ones, &k), POINTERS(&sum));
        self->wrong += status != KERNA_OK || sum != MOST_ONES * k;
    }
    return NULL;
}

START_TEST(many_threads_share_a_program_and_a_call) {
    caller shared = {.program = parsed("sum(a * k)"), .ones = float_ramp(MOST_ONES, 1, 0)};
    assert_ok(kerna_prepare(shared.program,
                            LIST(ARRAY(NULL, KERNA_FLOAT32, MOST_ONES), WEAK(&(double){1}, KERNA_FLOAT64)),
                            NULL, 1, &shared.call));
    caller callers[CALLERS];
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        callers[i] = shared;
        callers[i].seed = (uint64_t)i;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++) {
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
        ck_assert_int_eq(callers[i].wrong, 0);
    }
    kerna_call_free(shared.call);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("calls");
    TCase *tests = add_case(suite, "calls");
    tcase_add_test(tests, names_and_positions);
    tcase_add_test(tests, text_need_not_end_in_a_nul);
    tcase_add_test(tests, a_given_name_makes_a_constant_an_input);
    tcase_add_test(tests, a_run_fills_given_outputs_and_allocates_the_rest);
    tcase_add_test(tests, preparing_infers_outputs_without_data_or_compiling);
    tcase_add_test(tests, a_bound_call_takes_new_data_without_planning_or_compiling);
    tcase_add_test(tests, a_bound_call_checks_each_scalar_anew);
    tcase_add_test(tests, a_large_call_is_not_brief);
    tcase_add_loop_test(tests, the_caller_may_supply_scratch_memory, 0, mode_count());
    tcase_add_test(tests, a_bound_call_follows_changes_of_overlap);
    tcase_add_loop_test(tests, in_place_gives_what_a_new_output_gets, 0, (int)COUNT_OF(in_place_programs));
    tcase_add_test(tests, outputs_may_exchange_inputs);
    tcase_add_test(tests, interleaved_outputs_do_not_overlap);
    tcase_add_loop_test(tests, binding_a_shape_makes_it_steady, 0, 2);
    tcase_add_test(tests, each_stage_can_be_dumped);
    tcase_add_test(tests, many_threads_share_a_program_and_a_call);
    return suite;
}
