/* Programs made without text. */
#include "api/program.h"
#include "syntax/node.h"
#include "tests/api/fixture.h"

#include <stdio.h>

#define VALUES(...)                                                                                          \
    (kerna_value[]) {                                                                                        \
        __VA_ARGS__                                                                                          \
    }

static kerna_builder *new_builder(void) {
    kerna_builder *builder = NULL;
    assert_ok(kerna_builder_new(test_context(), &builder));
    return builder;
}

static kerna_value binary(kerna_builder *builder, const char *function, kerna_value a, kerna_value b) {
    return kerna_build_call(builder, function, VALUES(a, b), NULL, 2);
}

static kerna_program *finish(kerna_builder *builder) {
    kerna_program *program = NULL;
    assert_ok(kerna_builder_finish(builder, &program));
    kerna_builder_free(builder);
    return program;
}

/* The built program gives what the text does, and so does the text that is printed for it. */
static void check_against_text(kerna_builder *builder, kerna_value output, const char *text) {
    kerna_build_output(builder, NULL, output);
    kerna_program *program = finish(builder);
    kerna_array x = ARRAY(float_ramp(60, -3, 0.25F), KERNA_FLOAT32, 3, 4, 5);
    kerna_array result = {0};
    assert_ok(kerna_run(program, &x, 1, &result, 1));
    const kerna_array *expected = evaluate(text, &x, 1);
    size_t bytes = kerna_dtype_size(expected->dtype);
    ck_assert_int_eq(result.rank, expected->rank);
    for (int axis = 0; axis < result.rank; axis++) {
        ck_assert_int_eq(result.shape[axis], expected->shape[axis]);
        bytes *= (size_t)result.shape[axis];
    }
    assert_holds(&result, expected->dtype, expected->data, bytes);
    kerna_array_free(&result);
    assert_holds(evaluate(kn_graph_text(program->graph), &x, 1), expected->dtype, expected->data, bytes);
    kerna_program_free(program);
}

static void check_failure(kerna_builder *builder, kerna_status status, const char *text) {
    kerna_program *program = NULL;
    assert_fails(kerna_builder_finish(builder, &program), status, text);
    ck_assert_ptr_null(program);
    kerna_builder_free(builder);
}

START_TEST(keywords_tuples_and_numbers) {
    kerna_builder *b = new_builder();
    kerna_value x = kerna_build_input(b, "x");
    kerna_value axes = kerna_build_tuple(b, VALUES(kerna_build_uint(b, 0), kerna_build_int(b, -1)), 2);
    kerna_value total = kerna_build_call(b, "sum", VALUES(x, kerna_build_bool(b, true), axes),
                                         (const char *[]){NULL, "keepdims", "axis"}, 3);
    kerna_value scaled = binary(b, "multiply", binary(b, "subtract", x, total), kerna_build_float(b, 0.1));
    check_against_text(b, scaled, "(x - sum(x, axis=(0, -1), keepdims=True)) * 0.1");
}

START_TEST(updates_and_masks) {
    kerna_builder *b = new_builder();
    kerna_value x = kerna_build_input(b, "x"), one = kerna_build_int(b, 1), none = kerna_build_none(b);
    kerna_value tail = kerna_build_slice(b, one, none, none), rows = kerna_build_list(b, VALUES(one, one), 2);
    x = kerna_build_call(b, "assign", VALUES(x, tail, kerna_build_index(b, x, one)), NULL, 3);
    x = kerna_build_call(b, "add.at", VALUES(x, rows, one), NULL, 3);
    kerna_value mask = binary(b, "less", x, one);
    kerna_value doubled = binary(b, "multiply", kerna_build_index(b, x, mask), kerna_build_int(b, 2));
    x = kerna_build_call(b, "assign", VALUES(x, mask, doubled), NULL, 3);
    check_against_text(b, x, "x[1:] = x[1]; add.at(x, [1, 1], 1); x[x < 1] *= 2; x");
}

START_TEST(einsum_and_outer) {
    kerna_builder *b = new_builder();
    kerna_value x = kerna_build_input(b, "x");
    kerna_value arguments[] = {kerna_build_string(b, "ijk,ilk,ijm,inm,ijk,ijk->l"),
                               x,
                               x,
                               x,
                               x,
                               x,
                               x,
                               kerna_build_dtype(b, KERNA_FLOAT64)};
    const char *keywords[KN_COUNT(arguments)] = {[KN_COUNT(arguments) - 1] = "dtype"};
    kerna_value sums = kerna_build_call(b, "einsum", arguments, keywords, KN_COUNT(arguments));
    check_against_text(b, binary(b, "subtract.outer", sums, x),
                       "einsum('ijk,ilk,ijm,inm,ijk,ijk->l', x, x, x, x, x, x, dtype=float64)"
                       "[:, None, None, None] - x");
}

START_TEST(indices_and_dtypes) {
    kerna_builder *b = new_builder();
    kerna_value none = kerna_build_none(b);
    kerna_value backwards = kerna_build_slice(b, none, kerna_build_int(b, 0), kerna_build_int(b, -2));
    kerna_value index =
        kerna_build_tuple(b, VALUES(kerna_build_int(b, 1), none, kerna_build_ellipsis(b), backwards), 4);
    kerna_value part = kerna_build_index(b, kerna_build_input(b, "x"), index);
    check_against_text(b, binary(b, "astype", part, kerna_build_dtype(b, KERNA_INT16)),
                       "astype(x[1, None, ..., :0:-2], int16)");
}

START_TEST(strings_and_lists) {
    kerna_builder *b = new_builder();
    kerna_value x = kerna_build_input(b, "x");
    kerna_value picks = kerna_build_list(b, VALUES(kerna_build_int(b, 2), kerna_build_int(b, 0)), 2);
    kerna_value far = kerna_build_list(b, VALUES(kerna_build_int(b, 7)), 1);
    kerna_value taken = kerna_build_call(
        b, "take",
        VALUES(kerna_build_index(b, x, picks), far, kerna_build_int(b, 1), kerna_build_string(b, "wrap")),
        (const char *[]){NULL, NULL, "axis", "mode"}, 4);
    check_against_text(b, binary(b, "astype", taken, kerna_build_string(b, "f8")),
                       "astype(take(x[[2, 0]], [7], axis=1, mode='wrap'), 'f8')");
}

START_TEST(powers_of_negative_and_huge_numbers) {
    kerna_builder *b = new_builder();
    kerna_value square = binary(b, "**", kerna_build_int(b, -3), kerna_build_int(b, 2));
    kerna_value huge = binary(b, "left_shift", kerna_build_uint(b, UINT64_MAX), square);
    check_against_text(b, binary(b, "multiply", kerna_build_input(b, "x"), huge),
                       "x * 0x1fffffffffffffffe00");
}

static const char *const awkward_strings[] = {"",   "a\"); y = (\"", "a'); y = ('",
                                              "\\", "# %s %n",       "\t\xC3\xA9"};

START_TEST(a_string_stays_one_string_in_the_printed_program) {
    kerna_builder *b = new_builder();
    kerna_build_output(
        b, NULL, binary(b, "astype", kerna_build_input(b, "x"), kerna_build_string(b, awkward_strings[_i])));
    kerna_program *program = finish(b), *again = NULL;
    assert_ok(kerna_parse(test_context(), kn_graph_text(program->graph), &again));
    ck_assert_uint_eq(again->graph->node_count, 3);
    const kn_expr *string = kn_expr_argument(again->graph, again->graph->outputs.items[0].node, 1);
    ck_assert_int_eq((kn_expr_kind)string->kind, KN_EXPR_STRING);
    ck_assert_str_eq(string->text, awkward_strings[_i]);
    kerna_program_free(again);
    kerna_program_free(program);
}

static const char *const refused_strings[] = {NULL, "a\nb", "a\rb", "'\"", "\xFF"};

START_TEST(a_string_that_text_cannot_hold_is_refused) {
    kerna_builder *b = new_builder();
    kerna_build_output(b, NULL, kerna_build_string(b, refused_strings[_i]));
    check_failure(b, KERNA_ERROR_VALUE, "a string");
}

START_TEST(one_output_may_be_a_tuple) {
    kerna_builder *b = new_builder();
    kerna_build_output(b, NULL, kerna_build_input(b, "x"));
    if (_i) kerna_build_return_tuple(b);
    kerna_program *program = finish(b);
    ck_assert_int_eq(kerna_program_returns_tuple(program), _i);
    ck_assert_str_eq(kn_graph_text(program->graph), _i ? "_0 = x; _0," : "_0 = x; _0");
    kerna_program_free(program);
}

START_TEST(outputs_are_found_by_name_before_position) {
    kerna_builder *b = new_builder();
    const char *const names[] = {NULL, "y", NULL, "out0"};
    for (size_t i = 0; i < KN_COUNT(names); i++) kerna_build_output(b, names[i], kerna_build_input(b, "x"));
    kerna_program *program = finish(b);
    ck_assert_int_eq(kerna_program_output_index(program, "out0"), 3);
    ck_assert_int_eq(kerna_program_output_index(program, "out2"), 2);
    const char *const absent[] = {"", "out", "out1", "out02", "out4", "put2", "out18446744073709551618"};
    for (size_t i = 0; i < KN_COUNT(absent); i++)
        ck_assert_int_eq(kerna_program_output_index(program, absent[i]), -1);
    kerna_program_free(program);
}

START_TEST(names_are_copied_and_shared) {
    kerna_builder *b = new_builder();
    char name[] = "q";
    kerna_value q = kerna_build_input(b, name);
    name[0] = 'p';
    kerna_value p = kerna_build_input(b, name);
    kerna_build_output(b, NULL, binary(b, "add", p, q));
    kerna_build_output(b, "again", kerna_build_input(b, "q"));
    kerna_program *program = finish(b);
    ck_assert_uint_eq(kerna_program_input_count(program), 2);
    ck_assert_str_eq(kerna_program_input_name(program, 0), "q");
    ck_assert_str_eq(kerna_program_input_name(program, 1), "p");
    ck_assert_str_eq(kerna_program_output_name(program, 0), "out0");
    ck_assert_int_eq(kerna_program_output_index(program, "again"), 1);
    kerna_program_free(program);
}

START_TEST(the_first_failure_sticks) {
    kerna_builder *b = new_builder();
    kerna_value x = kerna_build_input(b, "x");
    kerna_value unknown = binary(b, "first_mistake", x, x);
    kerna_build_output(b, NULL, binary(b, "second_mistake", binary(b, "add", unknown, x), x));
    assert_fails(try_evaluate("1 +", NULL, 0), KERNA_ERROR_SYNTAX, "");
    check_failure(b, KERNA_ERROR_SYNTAX, "first_mistake");
}

START_TEST(misuse_is_reported) {
    check_failure(new_builder(), KERNA_ERROR_VALUE, "output");

    kerna_builder *b = new_builder();
    kerna_build_output(b, NULL, (kerna_value){12345});
    check_failure(b, KERNA_ERROR_VALUE, "");

    b = new_builder();
    kerna_build_output(b, NULL, kerna_build_call(b, "add", VALUES(kerna_build_input(b, "x")), NULL, 1));
    check_failure(b, KERNA_ERROR_TYPE, "add");

    b = new_builder();
    kerna_build_output(b, NULL, binary(b, "+=", kerna_build_input(b, "x"), kerna_build_input(b, "y")));
    check_failure(b, KERNA_ERROR_SYNTAX, "unknown function '+='");
}

START_TEST(many_inputs_and_outputs) {
    enum { COUNT = 20000 };
    kerna_builder *b = new_builder();
    float *x = float_ramp(COUNT, 0, 1);
    float *y = float_ramp(COUNT, -1, 0);
    kerna_array *inputs = test_memory(COUNT, sizeof *inputs);
    kerna_array *outputs = test_memory(COUNT, sizeof *outputs);
    for (int i = 0; i < COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "x%d", i);
        kerna_value sum = binary(b, "add", kerna_build_input(b, name), kerna_build_int(b, i));
        name[0] = 'y';
        kerna_build_output(b, name, sum);
        inputs[i] = SCALAR(x + i, KERNA_FLOAT32);
        outputs[i] = SCALAR(y + i, KERNA_FLOAT32);
    }
    kerna_program *program = finish(b);
    ck_assert_int_eq(kerna_program_input_index(program, "x12345"), 12345);
    ck_assert_int_eq(kerna_program_output_index(program, "y19999"), 19999);
    assert_ok(kerna_run(program, inputs, COUNT, outputs, COUNT));
    ck_assert_mem_eq(y, float_ramp(COUNT, 0, 2), COUNT * sizeof *y);
    ck_assert_uint_le(stats_of(test_context()).compiles, 8);
    kerna_program_free(program);
}

START_TEST(a_plan_quotes_the_printed_program_and_keeps_names_on_their_line) {
    kerna_builder *builder = new_builder();
    kerna_value x = kerna_build_input(builder, "x\nwave 9\x1b"), k = kerna_build_input(builder, "k\r");
    kerna_value sum = binary(builder, "add", x, kerna_build_float(builder, 0.25));
    kerna_build_output(builder, NULL, binary(builder, "multiply", sum, k));
    kerna_program *program = finish(builder);
    kerna_call *call = NULL;
    char *text = NULL;
    assert_ok(kerna_prepare(program, LIST(ARRAY(NULL, KERNA_FLOAT32, 99), WEAK(&(double){2}, KERNA_FLOAT64)),
                            NULL, 1, &call));
    assert_ok(kerna_dump(call, KERNA_STAGE_PLAN, &text));
    ck_assert_ptr_nonnull(strstr(text, "line 1: _3 = add(_0, 0.25)\n"));
    ck_assert_ptr_nonnull(strstr(text, "line 1: _4 = multiply(_3, _1)\n"));
    ck_assert_ptr_nonnull(strstr(text, " = x?wave 9?[4*i0]\n"));
    ck_assert_ptr_nonnull(strstr(text, " = k?\n"));
    kerna_text_free(text);
    kerna_call_free(call);
    kerna_program_free(program);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("builder");
    TCase *tests = add_case(suite, "builder");
    tcase_add_test(tests, keywords_tuples_and_numbers);
    tcase_add_test(tests, updates_and_masks);
    tcase_add_test(tests, einsum_and_outer);
    tcase_add_test(tests, indices_and_dtypes);
    tcase_add_test(tests, strings_and_lists);
    tcase_add_test(tests, powers_of_negative_and_huge_numbers);
    tcase_add_loop_test(tests, a_string_stays_one_string_in_the_printed_program, 0,
                        KN_COUNT(awkward_strings));
    tcase_add_loop_test(tests, a_string_that_text_cannot_hold_is_refused, 0, KN_COUNT(refused_strings));
    tcase_add_loop_test(tests, one_output_may_be_a_tuple, 0, 2);
    tcase_add_test(tests, outputs_are_found_by_name_before_position);
    tcase_add_test(tests, names_are_copied_and_shared);
    tcase_add_test(tests, the_first_failure_sticks);
    tcase_add_test(tests, a_plan_quotes_the_printed_program_and_keeps_names_on_their_line);
    tcase_add_test(tests, misuse_is_reported);
    tcase_add_test(tests, many_inputs_and_outputs);
    return suite;
}
