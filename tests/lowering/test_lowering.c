/* What the planner relies on: sharing, scalar slots and guards, layouts, and the caller's outputs. */
#include "run.h"

static void start(test_call *call, const char *program, const char *const *inputs) {
    ck_assert_msg(test_start(call, program, inputs) == KERNA_OK, "%s", kerna_last_error());
}

static void lower(test_call *call) {
    ck_assert_msg(test_lower(call) == KERNA_OK, "%s", kerna_last_error());
}

static int count_kind(const kn_lowered *lowered, kn_tensor_kind kind) {
    int count = 0;
    for (size_t i = 0; i < lowered->tensor_count; i++) count += lowered->tensors[i]->kind == kind;
    return count;
}

START_TEST(equal_tensors_are_one) {
    test_call call;
    start(&call, "sum(exp(a * 2), 1), exp(a.T.T * (1 + 1)).sum(axis=-1), a[:][:, ::-1][:, ::-1]",
          TEST_INPUTS("float32[2,3]"));
    lower(&call);
    ck_assert_ptr_eq(call.lowered.outputs[0], call.lowered.outputs[1]);
    ck_assert_int_eq(call.lowered.outputs[2]->kind, KN_TENSOR_INPUT);
    ck_assert_int_eq(count_kind(&call.lowered, KN_TENSOR_MAP), 2);
    test_end(&call);
}

START_TEST(literals_are_slots_unless_they_change_the_code) {
    test_call call;
    start(&call, "(a * 3 + 5) // 8, a // len(a)", TEST_INPUTS("int32[4]"));
    lower(&call);
    ck_assert_uint_eq(call.lowered.scalar_count, 3);
    ck_assert_ptr_null(call.lowered.scalars);
    ck_assert_int_eq(count_kind(&call.lowered, KN_TENSOR_CONSTANT), 1);
    ck_assert_uint_eq(call.lowered.outputs[0]->args[1]->bits, 8);
    test_end(&call);
}

START_TEST(float32_variance_takes_one_pass) {
    test_call call;
    start(&call, "var(a, axis=0)", TEST_INPUTS(_i ? "float64[3,2]" : "float32[3,2]"));
    lower(&call);
    bool *waits = KN_NEW(&call.arena, bool, call.lowered.tensor_count), second_pass = false;
    for (size_t id = 0; id < call.lowered.tensor_count; id++) {
        const kn_tensor *tensor = call.lowered.tensors[id];
        for (int i = 0; i < tensor->arg_count; i++) waits[id] |= waits[tensor->args[i]->id];
        second_pass |= tensor->kind == KN_TENSOR_REDUCE && waits[id];
        waits[id] |= tensor->kind == KN_TENSOR_REDUCE;
    }
    ck_assert_int_eq(second_pass, _i);
    test_end(&call);
}

/* Lowered with the first value of k, and then run with the second. No result means that it no longer holds.
 */
static const struct {
    const char *program, *array, *first, *second, *result;
} reuses[] = {
    {"a * (k + 1) + 2", "int8[2]", "1", "4", "int8[2] 2 7"},
    {"a / sqrt(k)", "float16[2]", "4.0", "100.0", "float16[2] 0 0.09997559"},
    {"where(k, a, 5)", "int8[2]", "True", "False", "int8[2] 5 5"},
    {"a + k", "uint64[1]", "9223372036854775808", "18446744073709551615", "uint64[1] 18446744073709551615"},
    {"a + k", "uint8[2]", "1", "256", NULL},
    {"a < k", "uint8[2]", "0", "1", "bool[2] 1 0"},
    {"a < k", "uint8[2]", "300", "400", "bool[2] 1 1"},
    {"a < k", "uint8[2]", "1", "300", NULL},
    {"a < k", "uint8[2]", "300", "-1", NULL},
    {"clip(a, k, None)", "uint8[2]", "1", "-5", "uint8[2] 0 1"},
    {"a ** k", "int8[3]", "2", "3", "int8[3] 0 1 8"},
    {"a ** k", "int8[3]", "2", "-1", NULL},
    {"a * 2 ** k", "float32[2]", "1", "-1", NULL},
    {"a * 2 ** k", "float32[2]", "1", "200", NULL},
    {"var(a, ddof=k)", "float32[2]", "0", "1", "float32[] 0.5"},
    {"sum(a, axis=k)", "int8[2,2]", "0", "1", NULL},
    {"a[:k // 2]", "int8[3]", "4", "5", "int8[2] 0 1"},
    {"a[:k // 2]", "int8[3]", "4", "3", NULL},
    {"a + arange(k, k + 2)", "int64[2]", "1", "5", "int64[2] 5 7"},
};

START_TEST(scalars_serve_another_call) {
    test_call call;
    start(&call, reuses[_i].program, TEST_INPUTS(0));
    ptrdiff_t k = kn_graph_input_index(call.graph, "k");
    call.inputs[k] = test_array(&call, reuses[_i].first);
    call.inputs[1 - k] = test_array(&call, reuses[_i].array);
    lower(&call);
    const void *data[2] = {0};
    data[k] = test_array(&call, reuses[_i].second).data;
    uint64_t *slots = kn_arena_new(&call.arena, 1, kn_scalars_bytes(call.lowered.scalars));
    bool holds = kn_scalars_evaluate(call.lowered.scalars, data, slots);
    ck_assert_pstr_eq(holds ? test_outputs(&call, slots) : NULL, reuses[_i].result);
    test_end(&call);
}

/* For `a`, an int8 array of shape (2, 3, 4) in C order. */
static const char *const layouts[][2] = {
    {"a + 1", "(12, 4, 1)"},
    {"-a.T", "(1, 4, 12)"},
    {"a[::-1, :, ::2].T", "(1, 2, 6)"},
    {"a.T * a[0, 0, :, None, None]", "(1, 4, 12)"},
    {"a.T + ascontiguousarray(a.T)", "(6, 2, 1)"},
    {"a.T + a.reshape(3, 2, 4).transpose(2, 0, 1)", "(6, 2, 1)"},
    {"a.T.max(1)", "(1, 4)"},
    {"sum(a.T, axis=0)", "(8, 24)"},
    {"a.T.reshape(4, 6)", "(6, 1)"},
    {"a[0].T @ a[1]", "(4, 1)"},
    {"broadcast_to(a[0, 0], (2, 4))", "(4, 1)"},
};

START_TEST(result_keeps_the_axis_order) {
    test_call call;
    start(&call, layouts[_i][0], TEST_INPUTS("int8[2,3,4]"));
    lower(&call);
    int64_t strides[KERNA_MAX_RANK];
    kn_dense_strides(call.lowered.outputs[0], strides);
    ck_assert_str_eq(kn_format_tuple(&call.arena, strides, call.lowered.outputs[0]->rank), layouts[_i][1]);
    test_end(&call);
}

/* The second "input" is the output that the caller supplies. */
static const test_case outputs[] = {
    {"a + 1", {"int64[2]", "float32[2]"}, "float32[2] 1 2"},
    {"a", {"uint8[1] 200", "int8[1]"}, "int8[1] -56"},
    {"a + 1", {"2", "uint8[]"}, "uint8[] 3"},
    {"a", {"300", "uint8[]"}, "300 is out of range for uint8", KERNA_ERROR_OVERFLOW},
    {"y = a / 2",
     {"int8[2]", "int8[2]"},
     "'y' is int8, and the same_kind rule does not cast its float64",
     KERNA_ERROR_TYPE},
    {"a", {"int8[2]", "uint8[2]"}, "same_kind", KERNA_ERROR_TYPE},
    {"a + 1", {"int8[2]", "int8[1,2]"}, "has shape (1, 2), but its result has shape (2,)", KERNA_ERROR_VALUE},
};

START_TEST(result_fits_the_output) {
    test_call call;
    start(&call, outputs[_i].program, outputs[_i].inputs);
    call.request.outputs = &call.inputs[1];
    kerna_status status = test_lower(&call);
    ck_assert_int_eq(status, outputs[_i].status);
    if (status == KERNA_OK)
        ck_assert_str_eq(test_outputs(&call, call.lowered.scalar_values), outputs[_i].expected);
    else
        ck_assert_ptr_nonnull(strstr(kerna_last_error(), outputs[_i].expected));
    test_end(&call);
}

START_TEST(swapped_operands_are_unsigned) {
    test_call call;
    start(&call, "a - k", TEST_INPUTS("int16[1] 256", "216172782113783808", "int16[1]"));
    for (int i = 0; i < 3; i++) call.inputs[i].flags |= KERNA_ARRAY_BYTE_SWAPPED;
    call.request.outputs = &call.inputs[2];
    lower(&call);
    ck_assert_int_eq(call.lowered.tensors[0]->dtype, KERNA_UINT16);
    /* 1 - 3 is 0xFFFE. */
    ck_assert_str_eq(test_outputs(&call, call.lowered.scalar_values), "uint16[1] 65279");
    test_end(&call);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("lowering");
    TCase *tests = tcase_create("lowering");
    tcase_add_test(tests, equal_tensors_are_one);
    tcase_add_test(tests, literals_are_slots_unless_they_change_the_code);
    tcase_add_loop_test(tests, float32_variance_takes_one_pass, 0, 2);
    tcase_add_loop_test(tests, scalars_serve_another_call, 0, KN_COUNT(reuses));
    tcase_add_loop_test(tests, result_keeps_the_axis_order, 0, KN_COUNT(layouts));
    tcase_add_loop_test(tests, result_fits_the_output, 0, KN_COUNT(outputs));
    tcase_add_test(tests, swapped_operands_are_unsigned);
    suite_add_tcase(suite, tests);
    return suite;
}
