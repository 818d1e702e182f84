/* The cases at which array libraries have gone wrong. Each runs in every mode. */
#include "tests/api/fixture.h"

#include <math.h>
#include <string.h>

START_TEST(mean_of_tall_columns_does_not_stall) {
    use_mode(_i);
    kerna_array a = ARRAY(float_ramp(40000000, 1, 0), KERNA_FLOAT32, 20000000, 2);
    assert_values(evaluate("mean(a, axis=0)", &a, 1), KERNA_FLOAT32, float, 1, 1);
}

START_TEST(float16_sums_accumulate_wider) {
    use_mode(_i);
    enum { ROWS = 3000, COLUMNS = 115, HALF_ONE = 0x3c00, HALF_3000 = 0x69dc };
    uint16_t *ones = test_memory(ROWS * COLUMNS, sizeof *ones);
    uint16_t sums[COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++) ones[i] = HALF_ONE;
    for (int i = 0; i < COLUMNS; i++) sums[i] = HALF_3000;
    assert_holds(evaluate("sum(a, axis=0)", LIST(ARRAY(ones, KERNA_FLOAT16, ROWS, COLUMNS))), KERNA_FLOAT16,
                 sums, sizeof sums);
}

START_TEST(std_of_constant_columns_is_zero) {
    use_mode(_i);
    float *a = float_ramp(2000000, 100, 0);
    for (int i = 1; i < 2000000; i += 2) a[i] = -100;
    assert_values(evaluate("std(a, axis=0)", LIST(ARRAY(a, KERNA_FLOAT32, 1000000, 2))), KERNA_FLOAT32, float,
                  0, 0);
}

START_TEST(variance_is_centred) {
    use_mode(_i);
    double a[] = {1e9, 1e9 + 1, 1e9 + 2};
    ck_assert_double_eq_tol(*(double *)evaluate("var(a)", LIST(ARRAY(a, KERNA_FLOAT64, 3)))->data, 2.0 / 3,
                            1e-15);
}

static void check_first_nan(float *a, int64_t length, int64_t at) {
    a[at] = a[length - 1] = NAN;
    const kerna_array *results = evaluate("max(a), argmax(a)", LIST(ARRAY(a, KERNA_FLOAT32, length)));
    ck_assert(isnan(*(float *)results[0].data));
    assert_values(&results[1], KERNA_INT64, int64_t, at);
    a[at] = a[length - 1] = 0;
}

START_TEST(a_nan_is_found_in_any_lane_tail_or_task) {
    use_mode(_i);
    enum { SHORT = 131, LONG = 1000003 };
    float *a = float_ramp(LONG, 2, 1);
    check_first_nan(a, 4, 2);
    for (int at = 0; at < SHORT; at++) check_first_nan(a, SHORT, at);
    for (int at = LONG - 1; at >= 0; at -= 43479) check_first_nan(a, LONG, at);
}

START_TEST(ties_go_to_the_first_in_the_order_of_the_view) {
    use_mode(_i);
    kerna_array a = ARRAY(((float[]){0, 0, 7, 7, 0, 0}), KERNA_FLOAT32, 2, 3);
    const kerna_array *results = evaluate("argmax(a), argmax(a.T), argmax(a[::-1])", &a, 1);
    assert_values(&results[0], KERNA_INT64, int64_t, 2);
    assert_values(&results[1], KERNA_INT64, int64_t, 1);
    assert_values(&results[2], KERNA_INT64, int64_t, 0);
}

START_TEST(the_minimum_of_zeros_is_a_zero) {
    use_mode(_i);
    double zeros[] = {0.0, -0.0};
    const kerna_array *least =
        evaluate("minimum(a, b)", LIST(SCALAR(zeros, KERNA_FLOAT64), SCALAR(zeros + 1, KERNA_FLOAT64)));
    ck_assert_double_eq(*(double *)least->data, 0);
}

START_TEST(products_are_not_contracted) {
    use_mode(_i);
    float v[] = {2396747, 7, 2396747, 7};
    kerna_array inputs[4];
    for (int i = 0; i < 4; i++) inputs[i] = SCALAR(v + i, KERNA_FLOAT32);
    assert_values(evaluate("a * b - c * d", inputs, 4), KERNA_FLOAT32, float, 0);
}

START_TEST(integer_sums_are_64_bit) {
    use_mode(_i);
    int32_t *a = test_memory(5000000, sizeof *a);
    for (int i = 0; i < 5000000; i++) a[i] = i;
    assert_values(evaluate("sum(a)", LIST(ARRAY(a, KERNA_INT32, 5000000))), KERNA_INT64, int64_t,
                  12499997500000);
}

START_TEST(counts_are_64_bit) {
    use_mode(_i);
    kerna_array a = ARRAY(&(uint8_t){1}, KERNA_UINT8, (INT64_C(1) << 31) + 5);
    a.strides = EXTENTS(0);
    assert_values(evaluate("sum(a)", &a, 1), KERNA_UINT64, uint64_t, 2147483653);
}

START_TEST(integer_division_never_traps) {
    use_mode(_i);
    int32_t a[] = {-7, 7, INT32_MIN};
    int32_t b[] = {2, 0, -1};
    const kerna_array *results =
        evaluate("a // b, a % b", LIST(ARRAY(a, KERNA_INT32, 3), ARRAY(b, KERNA_INT32, 3)));
    assert_values(&results[0], KERNA_INT32, int32_t, -4, 0, INT32_MIN);
    assert_values(&results[1], KERNA_INT32, int32_t, 1, 0, 0);
}

START_TEST(a_shift_by_the_width_gives_zero) {
    use_mode(_i);
    assert_values(
        evaluate("a << b", LIST(SCALAR(&(int32_t){1}, KERNA_INT32), SCALAR(&(int32_t){32}, KERNA_INT32))),
        KERNA_INT32, int32_t, 0);
}

START_TEST(a_negative_integer_power_is_an_error) {
    use_mode(_i);
    kerna_array inputs[] = {SCALAR(&(int32_t){2}, KERNA_INT32), SCALAR(&(int32_t){-1}, KERNA_INT32)};
    assert_fails(try_evaluate("a ** b", inputs, 2), KERNA_ERROR_VALUE, "negative");
}

START_TEST(casts_to_integers_saturate) {
    use_mode(_i);
    float a[] = {68469.13F, -3, NAN};
    assert_values(evaluate("astype(a, uint16)", LIST(ARRAY(a, KERNA_FLOAT32, 3))), KERNA_UINT16, uint16_t,
                  65535, 0, 0);
}

START_TEST(literals_are_weak) {
    use_mode(_i);
    assert_fails(try_evaluate("a + 300", LIST(SCALAR(&(uint8_t){1}, KERNA_UINT8))), KERNA_ERROR_OVERFLOW,
                 "300");
    ck_assert_int_eq(evaluate("a ** 3", LIST(SCALAR(&(float){2}, KERNA_FLOAT32)))->dtype, KERNA_FLOAT32);
}

START_TEST(reductions_of_nothing) {
    use_mode(_i);
    kerna_array a = ARRAY(NULL, KERNA_FLOAT64, 0, 10);
    double zeros[10] = {0};
    assert_holds(evaluate("sum(a, axis=0)", &a, 1), KERNA_FLOAT64, zeros, sizeof zeros);
    assert_fails(try_evaluate("max(a, axis=0)", &a, 1), KERNA_ERROR_VALUE, "max");
}

START_TEST(inputs_are_read_before_outputs_are_written) {
    use_mode(_i);
    enum { LENGTH = 300000 };
    float *x = float_ramp(LENGTH + 1, 1, 0);
    kerna_array later = ARRAY(x + 1, KERNA_FLOAT32, LENGTH);
    assert_ok(kerna_run(parsed("a + b"), LIST(later, ARRAY(x, KERNA_FLOAT32, LENGTH)), &later, 1));
    ck_assert_float_eq(x[0], 1);
    assert_holds(&later, KERNA_FLOAT32, float_ramp(LENGTH, 2, 0), LENGTH * sizeof *x);
}

START_TEST(any_nonzero_byte_is_true) {
    use_mode(_i);
    uint8_t a[] = {0, 1, 255};
    assert_values(evaluate("sum(a)", LIST(ARRAY(a, KERNA_BOOL, 3))), KERNA_INT64, int64_t, 2);
}

START_TEST(big_endian_and_misaligned_operands) {
    use_mode(_i);
    _Alignas(float) uint8_t bytes[41];
    for (int i = 0; i < 10; i++) memcpy(bytes + 4 * i, (uint8_t[]){0x3f, 0x80, 0, 0}, 4);
    kerna_array swapped = ARRAY(bytes, KERNA_FLOAT32, 10);
    swapped.flags = KERNA_ARRAY_BYTE_SWAPPED;
    assert_values(evaluate("sum(a)", &swapped, 1), KERNA_FLOAT32, float, 10);
    memcpy(bytes + 1, float_ramp(10, 1, 0), 40);
    assert_values(evaluate("sum(a)", LIST(ARRAY(bytes + 1, KERNA_FLOAT32, 10))), KERNA_FLOAT32, float, 10);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("semantics");
    TCase *tests = add_case(suite, "every mode");
    tcase_add_loop_test(tests, mean_of_tall_columns_does_not_stall, 0, mode_count());
    tcase_add_loop_test(tests, float16_sums_accumulate_wider, 0, mode_count());
    tcase_add_loop_test(tests, std_of_constant_columns_is_zero, 0, mode_count());
    tcase_add_loop_test(tests, variance_is_centred, 0, mode_count());
    tcase_add_loop_test(tests, a_nan_is_found_in_any_lane_tail_or_task, 0, mode_count());
    tcase_add_loop_test(tests, ties_go_to_the_first_in_the_order_of_the_view, 0, mode_count());
    tcase_add_loop_test(tests, the_minimum_of_zeros_is_a_zero, 0, mode_count());
    tcase_add_loop_test(tests, products_are_not_contracted, 0, mode_count());
    tcase_add_loop_test(tests, integer_sums_are_64_bit, 0, mode_count());
    tcase_add_loop_test(tests, counts_are_64_bit, 0, mode_count());
    tcase_add_loop_test(tests, integer_division_never_traps, 0, mode_count());
    tcase_add_loop_test(tests, a_shift_by_the_width_gives_zero, 0, mode_count());
    tcase_add_loop_test(tests, a_negative_integer_power_is_an_error, 0, mode_count());
    tcase_add_loop_test(tests, casts_to_integers_saturate, 0, mode_count());
    tcase_add_loop_test(tests, literals_are_weak, 0, mode_count());
    tcase_add_loop_test(tests, reductions_of_nothing, 0, mode_count());
    tcase_add_loop_test(tests, inputs_are_read_before_outputs_are_written, 0, mode_count());
    tcase_add_loop_test(tests, any_nonzero_byte_is_true, 0, mode_count());
    tcase_add_loop_test(tests, big_endian_and_misaligned_operands, 0, mode_count());
    return suite;
}
