/* The functions that <kerna/dlpack.h> has with DLPack 1.x. */
#include "tests/api/fixture.h"

#include <dlpack/dlpack.h>

/* What 1.0 adds, for a system whose header is older. */
#ifndef DLPACK_MAJOR_VERSION
#define DLPACK_MAJOR_VERSION 1
#define DLPACK_MINOR_VERSION 0
#define DLPACK_FLAG_BITMASK_READ_ONLY 1U
typedef struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;
#endif

#include <kerna/dlpack.h>

static float values[] = {1, 2, 3};

START_TEST(a_result_goes_there_and_back) {
    kerna_array result = {0}, back = {0};
    assert_ok(kerna_run(parsed("a * 2"), LIST(ARRAY(values, KERNA_FLOAT32, 3)), &result, 1));
    DLManagedTensorVersioned *tensor = NULL;
    int64_t stride = 0;
    ck_assert_int_eq(kerna_to_dlpack_versioned(&result, &tensor, NULL), KERNA_OK);
    ck_assert(tensor->version.major == 1 && tensor->flags == 0 && !result.owner);
    assert_ok(kerna_from_dlpack_versioned(tensor, &back, &stride, NULL));
    assert_values(&back, KERNA_FLOAT32, float, 2, 4, 6);
    tensor->deleter(tensor);
}
END_TEST

START_TEST(read_only_stays_read_only) {
    kerna_array array = {values, KERNA_FLOAT32, .flags = KERNA_ARRAY_READ_ONLY};
    DLManagedTensorVersioned *tensor = NULL;
    ck_assert_int_eq(kerna_to_dlpack_versioned(&array, &tensor, NULL), KERNA_OK);
    ck_assert_uint_eq(tensor->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
    assert_ok(kerna_from_dlpack_versioned(tensor, &array, NULL, NULL));
    assert_fails(kerna_run(parsed("a + 1"), &array, 1, &array, 1), KERNA_ERROR_VALUE, "read-only");
    tensor->deleter(tensor);
}
END_TEST

START_TEST(another_major_version_is_refused) {
    DLManagedTensorVersioned tensor = {{2, 0}};
    kerna_array array;
    const char *cause = "";
    ck_assert_int_eq(kerna_from_dlpack_versioned(&tensor, &array, NULL, &cause), KERNA_ERROR_TYPE);
    ck_assert_ptr_nonnull(strstr(cause, "version"));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("dlpack_versioned");
    TCase *tests = add_case(suite, "conversions");
    tcase_add_test(tests, a_result_goes_there_and_back);
    tcase_add_test(tests, read_only_stays_read_only);
    tcase_add_test(tests, another_major_version_is_refused);
    return suite;
}
