/* kerna_line. tests/python/test_command_recorded.py tries every kind of line through the command. */
#include "tests/api/fixture.h"

#include <kerna/inspect.h>
#include <stdio.h>

static kerna_line *read_line(const char *text) {
    kerna_line *line = NULL;
    assert_ok(kerna_line_read(test_context(),
                              &(kerna_manifest){KERNA_MANIFEST_BYTES, "test", text, strlen(text)}, 0, &line));
    return line;
}

static const kerna_line_operand *operand_of(kerna_line *line, size_t index) {
    const kerna_line_operand *operand = NULL;
    assert_ok(kerna_line_describe(line, index, &operand));
    return operand;
}

START_TEST(operands_follow_the_chosen_ranges) {
    kerna_line *line = read_line("{\"program\": \"x + t[i]\", \"outputs\": [\"x\"], \"inputs\": "
                                 "{\"x\": \"int8[5]\", \"t\": \"int8[n=2..300]\", \"i\": \"int16[5]\"}}");
    const kerna_range *range = kerna_line_range(line, 0);
    ck_assert_str_eq(range->name, "n");
    ck_assert(range->low == 2 && range->high == 300 && range->value == 300 && !kerna_line_range(line, 1));
    ck_assert_int_eq(operand_of(line, 2)->index_bound, 300);
    assert_ok(kerna_line_choose(line, "n", 7));
    assert_fails(kerna_line_choose(line, "n", 1), KERNA_ERROR_VALUE, "test: line 1: n=1 is outside");
    ck_assert_int_eq(operand_of(line, 1)->array.shape[0], 7);
    ck_assert_int_eq(operand_of(line, 2)->index_bound, 7);
    ck_assert_int_eq(operand_of(line, 0)->index_bound, 0);
    ck_assert_uint_eq(operand_of(line, 0)->starts_at, 1);
    ck_assert(operand_of(line, 3)->overlaps && !operand_of(line, 0)->array.data);
    kerna_line_free(line);
}

static const struct {
    const char *program;
    int64_t bound; /* of i */
} indexings[] = {
    {"t[i], u[i]", 20}, {"t[:, i.T]", 30}, {"t[concatenate([i, i])]", 40}, {"take(t, int64(i), axis=0)", 40},
    {"t[i + 1]", 0},    {"t[u[i]]", 20},
};

START_TEST(an_index_is_bounded_by_the_shortest_axis_that_it_picks_from) {
    char text[200];
    (void)snprintf(
        text, sizeof text,
        "{\"program\": \"_ = i, t, u; %s\", \"inputs\": {\"i\": \"int32[3,2]\", \"t\": \"float32[40,30]\", "
        "\"u\": \"int8[20]\"}}",
        indexings[_i].program);
    kerna_line *line = read_line(text);
    ck_assert_int_eq(operand_of(line, 0)->index_bound, indexings[_i].bound);
    kerna_line_free(line);
}

START_TEST(a_call_outlives_its_line_and_runs) {
    kerna_line *line = read_line("{\"program\": \"x * k\", \"inputs\": {\"x\": \"int32[3]\", \"k\": 2}}");
    kerna_call *call = NULL;
    assert_ok(kerna_line_prepare(line, NULL, &call));
    kerna_line_free(line);
    int32_t x[] = {1, 2, 3}, result[3];
    assert_ok(kerna_call_run(call, (const void *[]){x, &(int64_t){5}}, (void *[]){result}, NULL, 0));
    ck_assert_mem_eq(result, ((int32_t[]){5, 10, 15}), sizeof result);
    kerna_call_free(call);
}

START_TEST(misuse_is_reported) {
    kerna_line *line = read_line("{\"program\": \"-x\", \"inputs\": {\"x\": 1}}"), *other = line;
    const kerna_line_operand *operand = NULL;
    assert_fails(kerna_line_read(test_context(), NULL, 1, &other), KERNA_ERROR_VALUE, "NULL");
    ck_assert_ptr_null(other);
    assert_fails(kerna_line_describe(line, 2, &operand), KERNA_ERROR_VALUE, "no operand 2");
    assert_fails(kerna_line_describe(NULL, 0, &operand), KERNA_ERROR_VALUE, "NULL");
    assert_fails(kerna_line_choose(line, NULL, 0), KERNA_ERROR_VALUE, "NULL");
    assert_fails(kerna_line_prepare(line, NULL, NULL), KERNA_ERROR_VALUE, "NULL");
    ck_assert(!kerna_line_program(NULL) && !kerna_line_range(NULL, 0));
    kerna_line_free(NULL);
    kerna_line_free(line);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("lines");
    TCase *tests = add_case(suite, "lines");
    tcase_add_test(tests, operands_follow_the_chosen_ranges);
    tcase_add_loop_test(tests, an_index_is_bounded_by_the_shortest_axis_that_it_picks_from, 0,
                        COUNT_OF(indexings));
    tcase_add_test(tests, a_call_outlives_its_line_and_runs);
    tcase_add_test(tests, misuse_is_reported);
    return suite;
}
