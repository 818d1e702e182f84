/* Sparse operands through the C API, and malformed ones against guard pages. */
#include "tests/api/fixture.h"
#include "tests/api/operand.h"

#include <stdio.h>
#include <string.h>

#define MATRIX(values, where, rows, columns)                                                                 \
    ((kerna_array){values, KERNA_FLOAT32, 2, EXTENTS(rows, columns), .pattern = (where)})

/* 1 0 2
 * 0 0 3 */
static int32_t pointers[] = {0, 2, 3}, indices[] = {0, 2, 2};
static float values[] = {1, 2, 3};
static const kerna_pattern csr = {KERNA_CSR, KERNA_INT32, 3, pointers, indices};

START_TEST(a_result_shares_its_inputs_indices) {
    const kerna_array *result =
        evaluate("v * s", LIST(ARRAY(float_ramp(3, 1, 1), KERNA_FLOAT32, 3), MATRIX(values, &csr, 2, 3)));
    ck_assert_ptr_eq(result->pattern->pointers, pointers);
    ck_assert_ptr_eq(result->pattern->indices, indices);
    ck_assert_int_eq(result->pattern->count, 3);
    ck_assert_uint_eq(result->pattern->source, 1);
    ck_assert_mem_eq(result->data, ((float[]){1, 6, 9}), sizeof values);
}

START_TEST(a_result_may_ask_for_its_own_indices) {
    kerna_array result = {.flags = KERNA_ARRAY_OWN_PATTERN};
    assert_ok(kerna_run(parsed("s * 2"), &MATRIX(values, &csr, 2, 3), 1, &result, 1));
    ck_assert_ptr_ne(result.pattern->indices, indices);
    ck_assert_mem_eq(result.pattern->indices, indices, sizeof indices);
    ck_assert_mem_eq(result.pattern->pointers, pointers, sizeof pointers);
    kerna_array_free(&result);
}

START_TEST(csc_is_the_transpose) {
    kerna_pattern csc = {KERNA_CSC, KERNA_INT32, 3, pointers, indices};
    assert_values(evaluate("sum(s, axis=1)", LIST(MATRIX(values, &csc, 3, 2))), KERNA_FLOAT32, float, 1, 0,
                  5);
    ck_assert_int_eq(evaluate("s.T", LIST(MATRIX(values, &csc, 3, 2)))->pattern->format, KERNA_CSR);
}

START_TEST(a_bound_call_takes_new_patterns) {
    kerna_pattern unknown = {KERNA_CSR, KERNA_INT32, 3},
                  other = {KERNA_CSR, KERNA_INT32, 1, (int32_t[]){0, 0, 1}, indices};
    kerna_call *call = NULL;
    assert_ok(kerna_bind(parsed("sum(s, axis=1), s + s"), &MATRIX(NULL, &unknown, 2, 3), 1, NULL, 2, &call));
    ck_assert_int_eq(kerna_call_output(call, 1)->pattern->format, KERNA_CSR);
    for (int turn = 0; turn < 2; turn++) {
        float sums[2];
        kerna_array s = MATRIX(values, turn ? &other : &csr, 2, 3), doubled = {0};
        assert_ok(kerna_call_run(call, (const void *[]){&s}, (void *[]){sums, &doubled}, NULL, 0));
        ck_assert_float_eq(sums[0], turn ? 0 : 3);
        ck_assert_float_eq(sums[1], turn ? 1 : 3);
        ck_assert_int_eq(doubled.pattern->count, s.pattern->count);
        kerna_array_free(&doubled);
    }
    assert_fails(kerna_call_run(call, (const void *[]){NULL}, (void *[]){NULL, NULL}, NULL, 0),
                 KERNA_ERROR_VALUE, "NULL");
    kerna_call_free(call);
}

static void check_bad_pattern(kerna_pattern pattern, const char *message) {
    assert_fails(try_evaluate("s * 2", LIST(MATRIX(values, &pattern, 2, 3))), KERNA_ERROR_VALUE, message);
}

/* Five picks in a row take two sections. */
START_TEST(a_bound_call_may_have_sections) {
    kerna_program *program =
        parsed("t = (v * s)[::-1][::-1][::-1][::-1][::-1]; sum(t, axis=1), t, s * sum(t)");
    float sums[2];
    kerna_array inputs[] = {WEAK(&(double){2}, KERNA_FLOAT64), MATRIX(values, &csr, 2, 3)}, picked = {0},
                scaled = {0};
    kerna_call *call = NULL;
    char *plan = NULL;
    assert_ok(kerna_bind(program, inputs, 2, NULL, 3, &call));
    assert_ok(kerna_dump(call, KERNA_STAGE_PLAN, &plan));
    ck_assert_ptr_nonnull(strstr(plan, "section 2 of 2"));
    ck_assert_int_eq(kerna_call_output(call, 1)->pattern->count, 3);
    assert_ok(kerna_call_run(call, (const void *[]){inputs[0].data, &inputs[1]},
                             (void *[]){sums, &picked, &scaled}, NULL, 0));
    ck_assert(sums[0] == 6 && sums[1] == 6);
    const float *flipped = picked.data, *products = scaled.data;
    ck_assert(flipped[0] == 6 && flipped[1] == 2 && flipped[2] == 4);
    ck_assert_int_eq(((const int32_t *)picked.pattern->pointers)[1], 1);
    ck_assert_uint_eq(picked.pattern->source, 1);
    ck_assert(products[0] == 12 && products[1] == 24 && products[2] == 36);
    ck_assert_ptr_eq(scaled.pattern->indices, indices);
    kerna_array_free(&picked);
    kerna_array_free(&scaled);
    kerna_text_free(plan);
    kerna_call_free(call);
}

START_TEST(bad_descriptions_are_refused) {
    check_bad_pattern((kerna_pattern){0, KERNA_INT32, 3, pointers, indices}, "format");
    check_bad_pattern((kerna_pattern){KERNA_CSR, KERNA_INT16, 3, pointers, indices}, "int32 or int64");
    check_bad_pattern((kerna_pattern){KERNA_CSR, KERNA_INT32, -1, pointers, indices}, "negative");
    check_bad_pattern((kerna_pattern){KERNA_CSR, KERNA_INT32, 3, NULL, indices}, "no pointers");
    check_bad_pattern((kerna_pattern){KERNA_CSR, KERNA_INT32, 3, pointers, NULL}, "no indices");
    assert_fails(try_evaluate("s * 2", LIST(MATRIX(NULL, &csr, 2, 3))), KERNA_ERROR_VALUE, "no data");
}

/* Each reads the columns, and has the inputs s and d, whose shapes are (SIDE, SIDE) and (SIDE, width). */
static const struct {
    const char *text;
    int64_t width;
} programs[] = {
    {"s * d.T", 1},      {"s @ d", 1},       {"s @ d", 4000},
    {"s.T @ d", 1},      {"s.T @ d", 2000},  {"s * (d @ d.T)", 20},
    {"s + d", 1},        {"s + s.T * d", 1}, {"argmax(s * d, axis=0)", 1},
    {"log1p(s) * d", 1},
};

enum { SIDE = 150, MEMORIES = 4 };

static void put_index(void *items, kerna_dtype dtype, int64_t at, int64_t value) {
    size_t size = kerna_dtype_size(dtype);
    memcpy((char *)items + at * size, &value, size);
}

static void check_spoiled(kerna_program *program, const kerna_array *inputs, void *items, int64_t at,
                          int64_t value, int64_t row) {
    kerna_dtype dtype = inputs[0].pattern->index_dtype;
    int64_t sound = 0;
    char message[32];
    snprintf(message, sizeof message, "row %d ", (int)row);
    memcpy(&sound, (char *)items + at * kerna_dtype_size(dtype), kerna_dtype_size(dtype));
    put_index(items, dtype, at, value);
    assert_fails(kerna_run(program, inputs, 2, &(kerna_array){0}, 1), KERNA_ERROR_VALUE, message);
    put_index(items, dtype, at, sound);
}

START_TEST(malformed_patterns_touch_nothing_outside) {
    uint64_t seed = _i;
    int64_t width = programs[_i % COUNT_OF(programs)].width, starts[SIDE + 1] = {0};
    int64_t longest = test_random(&seed) % 2 ? 4 : 40;
    for (int row = 0; row < SIDE; row++)
        starts[row + 1] = starts[row] + test_random_between(&seed, 1, longest);
    kerna_dtype index = test_random(&seed) % 2 ? KERNA_INT32 : KERNA_INT64;
    size_t size = kerna_dtype_size(index), count = starts[SIDE];
    size_t bytes[MEMORIES] = {(SIDE + 1) * size, count * size, count * sizeof(float),
                              SIDE * width * sizeof(float)};
    guarded_memory memory[MEMORIES];
    for (int i = 0; i < MEMORIES; i++)
        memory[i] = guarded_new(bytes[i], (guard_side)(test_random(&seed) % 2));
    kerna_pattern pattern = {KERNA_CSR, index, starts[SIDE], memory[0].bytes, memory[1].bytes};
    for (int row = 0; row <= SIDE; row++) put_index(pattern.pointers, index, row, starts[row]);
    for (int64_t row = 0, entry = 0; entry < pattern.count; row += ++entry == starts[row + 1])
        put_index(pattern.indices, index, entry, SIDE - starts[row + 1] + entry);

    use_mode(_i / (int)COUNT_OF(programs) % mode_count());
    kerna_program *program = parsed(programs[_i % COUNT_OF(programs)].text);
    kerna_array inputs[] = {MATRIX(memory[2].bytes, &pattern, SIDE, SIDE),
                            ARRAY(memory[3].bytes, KERNA_FLOAT32, SIDE, width)};
    kerna_array result = {0};
    assert_ok(kerna_run(program, inputs, 2, &result, 1));
    kerna_array_free(&result);
    int64_t most = index == KERNA_INT32 ? INT32_MAX : INT64_MAX;
    const int64_t columns[] = {-1, SIDE, SIDE + 1000, most, -most - 1};
    for (int turn = 0; turn < 10; turn++) {
        int64_t row = turn < 2 ? turn * (SIDE - 1) : test_random_between(&seed, 0, SIDE - 1);
        int64_t entry = turn % 2 ? starts[row + 1] - 1 : starts[row];
        check_spoiled(program, inputs, pattern.indices, entry, columns[turn % COUNT_OF(columns)], row);
        const int64_t ends[] = {starts[row] - 1, pattern.count + 1, most, -most - 1};
        check_spoiled(program, inputs, pattern.pointers, row + 1, ends[turn % COUNT_OF(ends)], row);
    }
    for (int i = 0; i < MEMORIES; i++) guarded_free(&memory[i]);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("sparse");
    TCase *calls = add_case(suite, "calls");
    tcase_add_test(calls, a_result_shares_its_inputs_indices);
    tcase_add_test(calls, a_result_may_ask_for_its_own_indices);
    tcase_add_test(calls, csc_is_the_transpose);
    tcase_add_test(calls, a_bound_call_takes_new_patterns);
    tcase_add_test(calls, a_bound_call_may_have_sections);
    tcase_add_test(calls, bad_descriptions_are_refused);
    tcase_add_loop_test(add_case(suite, "guards"), malformed_patterns_touch_nothing_outside, 0,
                        8 * (int)COUNT_OF(programs));
    return suite;
}
