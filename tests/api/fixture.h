/* What the suites of the public API share. A helper fails the test where the library fails. */
#pragma once

#include "tests/support/suite.h"

#include <kerna/kerna.h>

#define COUNT_OF(items) (sizeof(items) / sizeof *(items))
#define EXTENTS(...) ((const int64_t[]){__VA_ARGS__})
/* An array in C order, as in ARRAY(values, KERNA_FLOAT32, 2, 3). */
#define ARRAY(values, type, ...)                                                                             \
    ((kerna_array){.data = (values),                                                                         \
                   .dtype = (type),                                                                          \
                   .rank = (int)COUNT_OF(EXTENTS(__VA_ARGS__)),                                              \
                   .shape = EXTENTS(__VA_ARGS__)})
#define SCALAR(value, type) ((kerna_array){.data = (value), .dtype = (type)})
#define WEAK(value, type) ((kerna_array){.data = (value), .dtype = (type), .flags = KERNA_ARRAY_WEAK})
/* Expands to a list of arrays and its length. */
#define LIST(...) (kerna_array[]){__VA_ARGS__}, COUNT_OF(((kerna_array[]){__VA_ARGS__}))

#define assert_ok(call) check_status(call, KERNA_OK, "", __LINE__)
/* The call fails with this status, and its message holds this text. */
#define assert_fails(call, status, text) check_status(call, status, text, __LINE__)
void check_status(kerna_status actual, kerna_status expected, const char *text, int line);

/* A mode is a target that this CPU runs or, last, the general plan. */
int mode_count(void);
const char *mode_name(int mode);
kerna_context *context_for_mode(int mode);

/* The context of one test, and the programs and results that it makes, are freed when the test ends. */
kerna_context *test_context(void);
void use_mode(int mode);
kerna_program *parsed(const char *text);
/* The outputs of a run, which Kerna allocates. */
const kerna_array *evaluate(const char *text, const kerna_array *inputs, size_t input_count);
/* The status of such a run. */
kerna_status try_evaluate(const char *text, const kerna_array *inputs, size_t input_count);
/* Zeroed memory. */
void *test_memory(size_t count, size_t size);
float *float_ramp(size_t count, float first, float step);
kerna_stats stats_of(const kerna_context *context);

/* Adds a test case whose tests may use all of the above. */
TCase *add_case(Suite *suite, const char *name);

/* The dtype, and the bytes of all the elements in the order of memory. */
void assert_holds(const kerna_array *array, kerna_dtype dtype, const void *values, size_t bytes);
#define assert_values(array, dtype, type, ...)                                                               \
    assert_holds(array, dtype, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
