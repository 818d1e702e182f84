#include "tests/api/fixture.h"

#include <stdlib.h>
#include <string.h>

void check_status(kerna_status actual, kerna_status expected, const char *text, int line) {
    const char *message = actual == KERNA_OK ? "" : kerna_last_error();
    if (actual != expected || !strstr(message, text))
        ck_abort_msg("line %d: status %d \"%s\", but expected %d \"%s\"", line, actual, message, expected,
                     text);
}

#ifdef __aarch64__
static const char *const targets[] = {"aarch64"};

static int target_count(void) {
    return 1;
}
#else
static const char *const targets[] = {"x86-64-v2", "x86-64-v3", "x86-64-v4"};

static int target_count(void) {
    if (__builtin_cpu_supports("avx512bw")) return 3;
    return __builtin_cpu_supports("avx2") ? 2 : 1;
}
#endif

int mode_count(void) {
    return target_count() + 1;
}

const char *mode_name(int mode) {
    return mode < target_count() ? targets[mode] : "the general plan";
}

kerna_context *context_for_mode(int mode) {
    bool is_general = mode == target_count();
    kerna_options options = {.size = sizeof options,
                             .target = targets[is_general ? mode - 1 : mode],
                             .plan = is_general ? "general" : "specialized"};
    kerna_context *context = NULL;
    assert_ok(kerna_context_new(&options, &context));
    return context;
}

/* One thing to free when the test ends. */
typedef struct owned {
    struct owned *next;
    kerna_program *program;
    kerna_array outputs[4];
    void *memory;
} owned;

static kerna_context *current_context;
static owned *latest_owned;

static owned *new_owned(void) {
    owned *item = calloc(1, sizeof *item);
    if (!item) abort();
    item->next = latest_owned;
    latest_owned = item;
    return item;
}

static void free_all(void) {
    while (latest_owned) {
        owned *item = latest_owned;
        latest_owned = item->next;
        kerna_program_free(item->program);
        for (size_t i = 0; i < COUNT_OF(item->outputs); i++) kerna_array_free(&item->outputs[i]);
        free(item->memory);
        free(item);
    }
    kerna_context_free(current_context);
    current_context = NULL;
}

void use_mode(int mode) {
    kerna_context_free(current_context);
    current_context = context_for_mode(mode);
}

kerna_context *test_context(void) {
    if (!current_context) use_mode(target_count() - 1);
    return current_context;
}

kerna_program *parsed(const char *text) {
    owned *item = new_owned();
    assert_ok(kerna_parse(test_context(), text, &item->program));
    return item->program;
}

kerna_status try_evaluate(const char *text, const kerna_array *inputs, size_t input_count) {
    owned *item = new_owned();
    kerna_status status = kerna_parse(test_context(), text, &item->program);
    if (status != KERNA_OK) return status;
    size_t output_count = kerna_program_output_count(item->program);
    ck_assert_uint_le(output_count, COUNT_OF(item->outputs));
    return kerna_run(item->program, inputs, input_count, item->outputs, output_count);
}

const kerna_array *evaluate(const char *text, const kerna_array *inputs, size_t input_count) {
    kerna_status status = try_evaluate(text, inputs, input_count);
    ck_assert_msg(status == KERNA_OK, "%s: %s", text, kerna_last_error());
    return latest_owned->outputs;
}

void *test_memory(size_t count, size_t size) {
    owned *item = new_owned();
    item->memory = calloc(count + 1, size);
    if (!item->memory) abort();
    return item->memory;
}

float *float_ramp(size_t count, float first, float step) {
    float *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++) values[i] = first + step * (float)i;
    return values;
}

kerna_stats stats_of(const kerna_context *context) {
    kerna_stats stats = {.size = sizeof stats};
    kerna_context_stats(context, &stats);
    return stats;
}

TCase *add_case(Suite *suite, const char *name) {
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, NULL, free_all);
    suite_add_tcase(suite, tests);
    return tests;
}

void assert_holds(const kerna_array *array, kerna_dtype dtype, const void *values, size_t bytes) {
    ck_assert_int_eq(array->dtype, dtype);
    size_t actual_bytes = kerna_dtype_size(dtype);
    for (int axis = 0; axis < array->rank; axis++) actual_bytes *= (size_t)array->shape[axis];
    ck_assert_uint_eq(actual_bytes, bytes);
    ck_assert_mem_eq(array->data, values, bytes);
}
