/* <kerna/dlpack.h>, with the system's DLPack header. */
#include "tests/api/fixture.h"

#include <kerna/dlpack.h>

#define DIMS(...) ((int64_t[]){__VA_ARGS__})

static float values[] = {0, 1, 2, 3, 4, 5, 6};
static int64_t strides[KERNA_MAX_RANK];

static DLTensor matrix(void) {
    static int64_t shape[] = {2, 3};
    return (DLTensor){values, {kDLCPU}, 2, {kDLFloat, 32, 1}, shape};
}

static const struct {
    kerna_dtype dtype;
    uint8_t code, bits;
} dtypes[] = {
    {KERNA_BOOL, 6, 8},
    {KERNA_INT8, kDLInt, 8},
    {KERNA_INT16, kDLInt, 16},
    {KERNA_INT32, kDLInt, 32},
    {KERNA_INT64, kDLInt, 64},
    {KERNA_UINT8, kDLUInt, 8},
    {KERNA_UINT16, kDLUInt, 16},
    {KERNA_UINT32, kDLUInt, 32},
    {KERNA_UINT64, kDLUInt, 64},
    {KERNA_FLOAT16, kDLFloat, 16},
    {KERNA_BFLOAT16, kDLBfloat, 16},
    {KERNA_FLOAT32, kDLFloat, 32},
    {KERNA_FLOAT64, kDLFloat, 64},
};

START_TEST(each_dtype_goes_there_and_back) {
    kerna_array array = ARRAY(values, dtypes[_i].dtype, 3, 1), back = {0};
    DLTensor tensor = {0};
    int64_t bytes[2] = {0};
    assert_ok(kerna_to_dlpack(&array, &tensor, strides, NULL));
    ck_assert(tensor.dtype.code == dtypes[_i].code && tensor.dtype.bits == dtypes[_i].bits);
    ck_assert(tensor.dtype.lanes == 1 && tensor.device.device_type == kDLCPU);
    assert_ok(kerna_from_dlpack(&tensor, &back, bytes, NULL));
    ck_assert(back.data == values && back.dtype == array.dtype && back.rank == 2);
    ck_assert_int_eq(bytes[0], dtypes[_i].bits / 8);
}
END_TEST

START_TEST(tensors_are_inputs) {
    DLTensor tensor = matrix();
    kerna_array array;
    assert_ok(kerna_from_dlpack(&tensor, &array, strides, NULL));
    assert_values(evaluate("sum(a, axis=1)", &array, 1), KERNA_FLOAT32, float, 3, 12);

    tensor.strides = DIMS(-1, 2);
    tensor.byte_offset = 2 * sizeof(float);
    tensor.device.device_type = kDLCUDAHost;
    assert_ok(kerna_from_dlpack(&tensor, &array, strides, NULL));
    assert_values(evaluate("sum(a, axis=1)", &array, 1), KERNA_FLOAT32, float, 12, 9);
}
END_TEST

START_TEST(a_tensor_is_an_output) {
    float written[6] = {0};
    DLTensor tensor = matrix();
    tensor.data = written;
    tensor.strides = DIMS(1, 2);
    kerna_array output;
    assert_ok(kerna_from_dlpack(&tensor, &output, strides, NULL));
    assert_ok(kerna_run(parsed("a + 1"), LIST(ARRAY(values, KERNA_FLOAT32, 2, 3)), &output, 1));
    ck_assert_mem_eq(written, ((float[]){1, 4, 2, 5, 3, 6}), sizeof written);
}
END_TEST

START_TEST(what_is_never_read_may_be_anything) {
    DLTensor scalar = {values + 4, {kDLCPU}, 0, {kDLFloat, 32, 1}};
    DLTensor empty = {NULL, {kDLCPU}, 2, {kDLFloat, 32, 1}, DIMS(2, 0), DIMS(INT64_MAX, 1)};
    DLTensor row = {values, {kDLCPU}, 2, {kDLFloat, 32, 1}, DIMS(1, 3), DIMS(INT64_MAX, 1)};
    kerna_array arrays[3];
    assert_ok(kerna_from_dlpack(&scalar, &arrays[0], NULL, NULL));
    assert_ok(kerna_from_dlpack(&empty, &arrays[1], strides, NULL));
    assert_ok(kerna_from_dlpack(&row, &arrays[2], strides + 2, NULL));
    assert_values(evaluate("a + sum(b) + sum(c)", arrays, 3), KERNA_FLOAT32, float, 7);
}
END_TEST

static void assert_not_taken(DLTensor tensor, kerna_status status, const char *words) {
    kerna_array array = {0};
    const char *cause = "";
    ck_assert_int_eq(kerna_from_dlpack(&tensor, &array, strides, NULL), status);
    ck_assert_int_eq(kerna_from_dlpack(&tensor, &array, strides, &cause), status);
    ck_assert_msg(strstr(cause, words), "'%s' lacks '%s'", cause, words);
    ck_assert_int_eq(array.dtype, KERNA_DTYPE_NONE);
}

#define assert_spoils(member, value, status, words)                                                          \
    do {                                                                                                     \
        DLTensor tensor = matrix();                                                                          \
        tensor.member = value;                                                                               \
        assert_not_taken(tensor, status, words);                                                             \
    } while (0)

START_TEST(tensors_that_are_refused) {
    assert_spoils(device.device_type, kDLCUDA, KERNA_ERROR_TYPE, "CPU");
    assert_spoils(device.device_type, kDLCUDAManaged, KERNA_ERROR_TYPE, "CPU");
    assert_spoils(dtype.code, kDLComplex, KERNA_ERROR_TYPE, "complex");
    assert_spoils(dtype.code, kDLBfloat, KERNA_ERROR_TYPE, "dtype");
    assert_spoils(dtype.bits, 8, KERNA_ERROR_TYPE, "dtype");
    assert_spoils(dtype.lanes, 4, KERNA_ERROR_TYPE, "dtype");
    assert_spoils(ndim, KERNA_MAX_RANK + 1, KERNA_ERROR_LIMIT, "32");
    assert_spoils(ndim, -1, KERNA_ERROR_VALUE, "shape");
    assert_spoils(shape, NULL, KERNA_ERROR_VALUE, "shape");
    assert_spoils(shape, DIMS(2, -3), KERNA_ERROR_VALUE, "shape");
    assert_spoils(strides, DIMS(INT64_MIN / 2, 1), KERNA_ERROR_VALUE, "stride");
    assert_spoils(data, NULL, KERNA_ERROR_VALUE, "no data");
}
END_TEST

START_TEST(strides_count_elements) {
    kerna_array array = ARRAY(values, KERNA_FLOAT32, 2, 1, 3);
    DLTensor tensor;
    assert_ok(kerna_to_dlpack(&array, &tensor, strides, NULL));
    ck_assert_mem_eq(tensor.strides, DIMS(3, 3, 1), 3 * sizeof(int64_t));
    array.strides = EXTENTS(-4, 1, 8);
    assert_ok(kerna_to_dlpack(&array, &tensor, strides, NULL));
    ck_assert(strides[0] == -1 && strides[2] == 2);
}
END_TEST

static void assert_not_given(kerna_array array, kerna_status status, const char *words) {
    DLManagedTensor *tensor = NULL;
    const char *cause = "";
    kerna_status actual = kerna_to_dlpack_managed(&array, &tensor, &cause);
    if (actual == KERNA_OK) tensor->deleter(tensor);
    ck_assert_int_eq(actual, status);
    ck_assert_msg(strstr(cause, words), "'%s' lacks '%s'", cause, words);
    ck_assert_ptr_eq(array.data, values);
}

START_TEST(arrays_that_are_refused) {
    kerna_pattern pattern = {KERNA_CSR};
    assert_not_given((kerna_array){values}, KERNA_ERROR_TYPE, "dtype");
    assert_not_given((kerna_array){values, KERNA_INT8, 2, EXTENTS(1, 1), .pattern = &pattern},
                     KERNA_ERROR_TYPE, "sparse");
    assert_not_given((kerna_array){values, KERNA_INT16, .flags = KERNA_ARRAY_BYTE_SWAPPED}, KERNA_ERROR_TYPE,
                     "byte order");
    assert_not_given((kerna_array){values, KERNA_INT16, .flags = KERNA_ARRAY_READ_ONLY}, KERNA_ERROR_VALUE,
                     "read-only");
    assert_not_given((kerna_array){values, KERNA_INT16, 1, EXTENTS(2), EXTENTS(3)}, KERNA_ERROR_VALUE,
                     "stride");
    assert_not_given(ARRAY(values, KERNA_INT16, INT64_MAX, 2), KERNA_ERROR_VALUE, "overflows");
    assert_not_given((kerna_array){values, KERNA_INT16, KERNA_MAX_RANK + 1}, KERNA_ERROR_LIMIT, "32");
}
END_TEST

START_TEST(a_managed_tensor_owns_a_result) {
    enum { ROWS = 1024, COLUMNS = 512 };
    kerna_array input = ARRAY(float_ramp(ROWS * COLUMNS, 0, 1), KERNA_FLOAT32, ROWS, COLUMNS), result = {0};
    assert_ok(kerna_run(parsed("a.T + 1"), &input, 1, &result, 1));
    DLManagedTensor *managed = NULL;
    ck_assert_int_eq(kerna_to_dlpack_managed(&result, &managed, NULL), KERNA_OK);
    ck_assert_ptr_null(result.owner);

    const DLTensor *tensor = &managed->dl_tensor;
    ck_assert(tensor->shape[0] == COLUMNS && tensor->shape[1] == ROWS);
    ck_assert_float_eq(((float *)tensor->data)[2 * tensor->strides[0] + tensor->strides[1]], COLUMNS + 3);
    uint64_t idle = stats_of(test_context()).pool_bytes;
    managed->deleter(managed);
    ck_assert_uint_ge(stats_of(test_context()).pool_bytes, idle + sizeof(float) * ROWS * COLUMNS);
}
END_TEST

START_TEST(a_managed_tensor_keeps_its_own_shape) {
    int64_t shape[] = {7};
    kerna_array array = {values, KERNA_FLOAT32, 1, shape};
    DLManagedTensor *managed = NULL;
    ck_assert_int_eq(kerna_to_dlpack_managed(&array, &managed, NULL), KERNA_OK);
    shape[0] = 0;
    ck_assert(managed->dl_tensor.shape[0] == 7 && managed->dl_tensor.data == values);
    managed->deleter(managed);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("dlpack");
    TCase *tests = add_case(suite, "conversions");
    tcase_add_loop_test(tests, each_dtype_goes_there_and_back, 0, COUNT_OF(dtypes));
    tcase_add_test(tests, tensors_are_inputs);
    tcase_add_test(tests, a_tensor_is_an_output);
    tcase_add_test(tests, what_is_never_read_may_be_anything);
    tcase_add_test(tests, tensors_that_are_refused);
    tcase_add_test(tests, strides_count_elements);
    tcase_add_test(tests, arrays_that_are_refused);
    tcase_add_test(tests, a_managed_tensor_owns_a_result);
    tcase_add_test(tests, a_managed_tensor_keeps_its_own_shape);
    return suite;
}
