/* The bundler and the bundle format, from C. */
#include "runtime/bundle.h"
#include "tests/support/suite.h"

#include <kerna/deploy.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT_OK(call) ck_assert_msg((call) == KERNA_OK, "%s", kerna_last_error())

static kerna_context *new_context(int jit) {
    kerna_context *context = NULL;
    EXPECT_OK(kerna_context_new(&(kerna_options){sizeof(kerna_options), .jit = jit}, &context));
    return context;
}

static kerna_value call(kerna_builder *b, const char *function, kerna_value first, kerna_value second) {
    return kerna_build_call(b, function, (kerna_value[]){first, second}, NULL, 2);
}

/* Names that text cannot hold, and each kind of value. */
static kerna_program *awkward_program(kerna_context *context) {
    static const char *const names[] = {"pi", "_1", "a\"; b\n", "lambda", "linalg", "np", "\xEF\xBD\x98"};
    kerna_builder *b = NULL;
    EXPECT_OK(kerna_builder_new(context, &b));
    kerna_value none = kerna_build_none(b), x = kerna_build_input(b, "x");
    for (size_t i = 0; i < KN_COUNT(names); i++) x = call(b, "add", x, kerna_build_input(b, names[i]));
    kerna_build_input(b, "unused");
    kerna_value index[] = {kerna_build_ellipsis(b), none,
                           kerna_build_slice(b, none, none, kerna_build_int(b, -2))};
    kerna_value y = kerna_build_index(b, x, kerna_build_tuple(b, index, 3));
    y = call(b, "maximum", call(b, "power", y, kerna_build_float(b, -1)), kerna_build_float(b, -INFINITY));
    y = call(b, "multiply", call(b, "subtract", y, kerna_build_float(b, 0.1 + 0.2)),
             kerna_build_uint(b, UINT64_MAX));
    kerna_value axis = kerna_build_int(b, -1);
    kerna_value arguments[] = {y, kerna_build_bool(b, true), kerna_build_tuple(b, &axis, 1)};
    kerna_build_output(b, "a b",
                       kerna_build_call(b, "max", arguments, (const char *[]){NULL, "keepdims", "axis"}, 3));
    kerna_value norm = kerna_build_call(b, "linalg.norm", &x, NULL, 1);
    kerna_build_output(b, "a b", call(b, "astype", norm, kerna_build_dtype(b, KERNA_FLOAT64)));
    kerna_program *program = NULL;
    EXPECT_OK(kerna_builder_finish(b, &program));
    kerna_builder_free(b);
    return program;
}

enum { INPUTS = 9, OUTPUTS = 2 };

static float values[] = {1, 2, 3, 4, 5, 6};
static const int64_t shape[] = {2, 3};

static void describe_inputs(kerna_array *inputs) {
    for (int i = 0; i < INPUTS; i++) inputs[i] = (kerna_array){values, KERNA_FLOAT32, 2, shape};
}

static kerna_status run_once(kerna_program *program, kerna_array *outputs) {
    kerna_array inputs[INPUTS];
    describe_inputs(inputs);
    return kerna_run(program, inputs, INPUTS, outputs, OUTPUTS);
}

static void note_progress(void *user, size_t done, size_t total) {
    size_t *seen = user;
    ck_assert(done >= seen[0] && done <= total);
    seen[0] = done;
    seen[1] = total;
}

/* Loads a bundle of the program's one call. */
static void precompile_into(kerna_context *target, kerna_context *maker, kerna_program *program) {
    kerna_array inputs[INPUTS];
    describe_inputs(inputs);
    kerna_bundler *bundler = NULL;
    EXPECT_OK(kerna_bundler_new(maker, NULL, &bundler));
    ck_assert_int_eq(kerna_bundler_add(bundler, program, inputs, 1, NULL, 0, NULL), KERNA_ERROR_VALUE);
    EXPECT_OK(kerna_bundler_add(bundler, program, inputs, INPUTS, NULL, 0, NULL));
    const void *bytes = NULL;
    size_t length = 0, seen[2] = {0};
    EXPECT_OK(kerna_bundler_finish(bundler, note_progress, seen, &bytes, &length));
    ck_assert(seen[0] > 1 && seen[0] == seen[1]);
    EXPECT_OK(kerna_load_bundle_bytes(target, bytes, length));
    kerna_bundler_free(bundler);
}

/* The text in the latest miss, which has no character that JSON escapes. */
static kerna_program *parse_missed_program(kerna_context *context) {
    const char *text = strstr(kerna_last_error(), "{\"program\": \"");
    ck_assert_ptr_nonnull(text);
    text += strlen("{\"program\": \"");
    kerna_program *program = NULL;
    EXPECT_OK(kerna_parse_bytes(context, text, strcspn(text, "\""), &program));
    return program;
}

START_TEST(a_builders_text_has_the_same_specialized_kernels) {
    kerna_context *maker = new_context(1), *shipped = new_context(-1);
    kerna_program *built = awkward_program(shipped);
    kerna_array actual[OUTPUTS] = {0}, expected[OUTPUTS] = {0};
    ck_assert_int_eq(run_once(built, actual), KERNA_ERROR_COMPILE);
    kerna_program *parsed = parse_missed_program(maker);
    ck_assert_str_eq(kerna_program_input_name(parsed, INPUTS - 1), "unused");
    EXPECT_OK(run_once(parsed, expected));
    kerna_stats with_jit = {sizeof with_jit}, with_bundle = {sizeof with_bundle};
    kerna_context_stats(maker, &with_jit);

    precompile_into(shipped, maker, parsed);
    EXPECT_OK(run_once(built, actual));
    kerna_context_stats(shipped, &with_bundle);
    ck_assert_uint_eq(with_bundle.bundle_hits, with_jit.compiles);
    for (int i = 0; i < OUTPUTS; i++) {
        ck_assert_mem_eq(actual[i].data, expected[i].data, 8);
        kerna_array_free(&actual[i]);
        kerna_array_free(&expected[i]);
    }
    kerna_program_free(built);
    kerna_program_free(parsed);
    kerna_context_free(maker);
    kerna_context_free(shipped);
}

START_TEST(no_page_is_writable_and_executable) {
    kerna_context *context = new_context(1);
    kerna_program *program = awkward_program(context);
    kerna_array outputs[OUTPUTS] = {0};
    EXPECT_OK(run_once(program, outputs));
    FILE *maps = fopen("/proc/self/maps", "r");
    ck_assert_ptr_nonnull(maps);
    int anonymous_code = 0;
    for (char line[4096]; maps && fgets(line, sizeof line, maps);) {
        ck_assert_msg(!strstr(line, " rwx"), "%s", line);
        anonymous_code += strstr(line, " r-xp ") && !strpbrk(line, "/[");
    }
    ck_assert_int_gt(anonymous_code, 0);
    if (maps) fclose(maps);
    for (int i = 0; i < OUTPUTS; i++) kerna_array_free(&outputs[i]);
    kerna_program_free(program);
    kerna_context_free(context);
}

/* A bundle of one row whose word at `offset` is `value`, under a checksum that matches. */
static const char *fault_with_word(size_t offset, uint64_t value) {
    kn_arena arena = {0};
    kn_bundle_row row = {{1, 1}, "aarch64", "a", {"code", 4, 0}};
    size_t length = 0;
    char *bytes = (char *)kn_bundle_write(&arena, &row, 1, "", &length);
    memcpy(bytes + offset, &value, sizeof value);
    uint64_t checksum = kn_checksum(bytes, length - sizeof checksum);
    memcpy(bytes + length - sizeof checksum, &checksum, sizeof checksum);
    kn_bundle bundle;
    const char *fault = kn_bundle_open(bytes, length, &bundle);
    kn_arena_free(&arena);
    return fault;
}

/* The offsets are those that docs/formats.md gives. */
START_TEST(a_sound_checksum_does_not_vouch_for_the_table) {
    enum { VERSION = 8, ROW = 112 };
    const size_t fields[] = {48, 88, 96, 104, ROW + 24, ROW + 32, ROW + 40, ROW + 48, ROW + 56};
    ck_assert_ptr_null(fault_with_word(VERSION, 1));
    ck_assert_ptr_nonnull(strstr(fault_with_word(VERSION, 2), "later release"));
    for (size_t i = 0; i < KN_COUNT(fields); i++)
        ck_assert_ptr_nonnull(strstr(fault_with_word(fields[i], UINT64_MAX - 3), "damaged"));
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("bundler");
    tcase_add_test(tests, a_builders_text_has_the_same_specialized_kernels);
    tcase_add_test(tests, no_page_is_writable_and_executable);
    tcase_add_test(tests, a_sound_checksum_does_not_vouch_for_the_table);
    return test_suite_of("bundler", tests);
}
