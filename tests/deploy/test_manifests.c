/* Manifests and specs, from C. tests/python/test_manifests.py has the many ways to get a line wrong. */
#include "support/arena.h"
#include "tests/support/suite.h"

#include <kerna/deploy.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPECT_OK(call) ck_assert_msg((call) == KERNA_OK, "%s", kerna_last_error())

static const char line[] = "{\"program\": \"a * k\", \"inputs\": {\"a\": \"int16[]\", \"k\": 3}}\n";
static const kerna_manifest in_memory = {KERNA_MANIFEST_BYTES, "memory", line, sizeof line - 1};

static kerna_context *new_context(void) {
    kerna_context *context = NULL;
    EXPECT_OK(
        kerna_context_new(&(kerna_options){sizeof(kerna_options), .cache_dir = "", .jit = 1}, &context));
    return context;
}

static kerna_status read_manifests(const kerna_manifest *manifests, size_t count, kerna_bundler **bundler) {
    kerna_context *context = new_context();
    kerna_status status = kerna_bundler_from_manifests(context, NULL, manifests, count, NULL, bundler);
    kerna_context_free(context);
    ck_assert((*bundler != NULL) == (status == KERNA_OK));
    return status;
}

START_TEST(a_failure_keeps_its_status_and_names_its_line) {
    static const struct {
        const char *text;
        kerna_status status;
        const char *message;
    } cases[] = {
        {"\n{\"program\": \"1 +\"}", KERNA_ERROR_SYNTAX, "second: line 2: in the program, line 1"},
        {"{\"program\": \"sum(a, axis=1)\", \"inputs\": {\"a\": \"int8[3]\"}}", KERNA_ERROR_AXIS,
         "second: line 1: the call is refused"},
        {"\r\r{\"\\u001b[31m\": 1}", KERNA_ERROR_VALUE, "second: line 3: unknown member \"?[31m\""},
        {"\x89KERNA", KERNA_ERROR_VALUE, "the bundle second is damaged"},
    };
    for (size_t i = 0; i < KN_COUNT(cases); i++) {
        kerna_manifest manifests[] = {in_memory,
                                      {KERNA_MANIFEST_BYTES, "second", cases[i].text, strlen(cases[i].text)}};
        kerna_bundler *bundler = NULL;
        ck_assert_int_eq(read_manifests(manifests, 2, &bundler), cases[i].status);
        ck_assert_msg(strstr(kerna_last_error(), cases[i].message) == kerna_last_error(), "%s",
                      kerna_last_error());
    }
}

START_TEST(a_bad_description_is_refused) {
    const kerna_manifest bad[] = {{0, "no kind"},
                                  {KERNA_MANIFEST_PATH},
                                  {KERNA_MANIFEST_BYTES, "no bytes", NULL, 1},
                                  {KERNA_MANIFEST_DESCRIPTOR, "closed", .descriptor = -1},
                                  {KERNA_MANIFEST_BYTES, "empty"}};
    kerna_bundler *bundler = NULL;
    for (size_t i = 0; i < KN_COUNT(bad); i++)
        ck_assert_int_eq(read_manifests(&bad[i], 1, &bundler), KERNA_ERROR_VALUE);
    ck_assert_int_eq(read_manifests(&in_memory, 0, &bundler), KERNA_ERROR_VALUE);
    ck_assert_int_eq(read_manifests(&(kerna_manifest){KERNA_MANIFEST_PATH, "/"}, 1, &bundler),
                     KERNA_ERROR_FILE);
}

static bool stop_at_once(void *unused) {
    (void)unused;
    return true;
}

START_TEST(waiting_for_a_silent_pipe_can_be_interrupted) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    kerna_interrupt earlier = kerna_set_interrupt((kerna_interrupt){stop_at_once});
    kerna_bundler *bundler = NULL;
    kerna_manifest silent = {KERNA_MANIFEST_DESCRIPTOR, "pipe", .descriptor = ends[0]};
    ck_assert_int_eq(read_manifests(&silent, 1, &bundler), KERNA_ERROR_INTERRUPTED);
    kerna_set_interrupt(earlier);
    ck_assert_int_eq(close(ends[0]), 0); /* It was left open. */
    close(ends[1]);
}

typedef struct reports {
    size_t done, total;
} reports;

static void note_progress(void *user, size_t done, size_t total) {
    reports *seen = user;
    ck_assert(done > seen->done && done <= total);
    *seen = (reports){done, total};
}

START_TEST(threads_share_a_range_and_agree_on_its_first_fault) {
    static const char lines[] =
        "{\"program\": \"-a\", \"inputs\": {\"a\": \"int8[0..99,0..49]\"}}\n"
        "{\"program\": \"-a\", \"inputs\": {\"a\": \"int8[n=0..999,(n-300)*(n-900)]\"}}";
    kerna_manifest manifest = {KERNA_MANIFEST_BYTES, "memory", lines, sizeof lines - 1};
    kerna_context *context = NULL;
    EXPECT_OK(kerna_context_new(&(kerna_options){sizeof(kerna_options), .threads = 1 + 3 * _i}, &context));
    kerna_bundler *bundler = NULL;
    reports seen = {0};
    ck_assert_int_eq(kerna_bundler_from_manifests_with_progress(context, NULL, &manifest, 1, NULL,
                                                                note_progress, &seen, &bundler),
                     KERNA_ERROR_VALUE);
    ck_assert_str_eq(kerna_last_error(),
                     "memory: line 2: input 'a': the shape has a negative length (at n=301)");
    ck_assert(seen.done == 5000 && seen.total == 5000);
    kerna_context_free(context);
}

static const char *const respellings[][2] = {
    {" Float32 [ 3, 4, ] : Order = c ", "float32[3,4]"},
    {"int16[3,4]:strides=[2,6]", "int16[3,4]:order=F"},
    {"int16[3,0]:strides=[-2,0]:bytes=swapped", "int16[3,0]:strides=[-2,0]:bytes=swapped"},
    {"bool[]", "bool[]"},
    {"CSR:float64[10,20]@5%", "csr:float64[10,20]:entries=10:index=int32"},
    {"csc:int8[3000000000,2]:entries=1", "csc:int8[3000000000,2]:entries=1:index=int64"},
    {"True", "true"},
    {"-0x1_0", "-16"},
    {"18_446_744_073_709_551_615", "18446744073709551615"},
    {"1e3", "1000.0"},
    {"-Infinity", "-inf"},
};

START_TEST(a_spec_is_written_as_it_would_be_read) {
    for (int side = 0; side < 2; side++) {
        kerna_spec *spec = NULL;
        char *text = NULL;
        EXPECT_OK(kerna_spec_parse(respellings[_i][side], &spec));
        EXPECT_OK(kerna_spec_format(kerna_spec_array(spec), &text));
        ck_assert_str_eq(text, respellings[_i][1]);
        kerna_text_free(text);
        kerna_spec_free(spec);
    }
}

START_TEST(bad_specs_and_operands) {
    kerna_spec *spec = NULL;
    ck_assert_int_eq(kerna_spec_parse("data.npy", &spec), KERNA_ERROR_SYNTAX);
    ck_assert_int_eq(kerna_spec_parse("float32[3", &spec), KERNA_ERROR_VALUE);
    ck_assert_str_eq(kerna_last_error(), "float32[3: the shape lacks its closing bracket");
    ck_assert_int_eq(kerna_spec_parse("-9223372036854775809", &spec), KERNA_ERROR_OVERFLOW);
    ck_assert_ptr_null(spec);
    const int64_t shape[] = {2, 2};
    const kerna_array bad[] = {{NULL, KERNA_INT8, 1},
                               {NULL, KERNA_INT8, 33, shape},
                               {NULL, KERNA_INT64, .flags = KERNA_ARRAY_WEAK},
                               {NULL, KERNA_INT8, 2, shape, .pattern = &(kerna_pattern){KERNA_CSR}}};
    char *text = NULL;
    for (size_t i = 0; i < KN_COUNT(bad); i++)
        ck_assert_int_eq(kerna_spec_format(&bad[i], &text), KERNA_ERROR_VALUE);
    ck_assert_int_eq(kerna_spec_format(&(kerna_array){0}, &text), KERNA_ERROR_TYPE);
}

static kerna_manifest bundle_of(kerna_context *context, const char *targets, kerna_manifest manifest,
                                kerna_bundler **bundler) {
    kerna_manifest bundle = {KERNA_MANIFEST_BYTES, "bundle"};
    EXPECT_OK(kerna_bundler_from_manifests(context, targets, &manifest, 1, NULL, bundler));
    EXPECT_OK(kerna_bundler_finish(*bundler, NULL, NULL, &bundle.bytes, &bundle.length));
    return bundle;
}

static uint64_t compiles_in(const kerna_context *context) {
    kerna_stats stats = {sizeof stats};
    kerna_context_stats(context, &stats);
    return stats.compiles;
}

START_TEST(a_pipe_and_an_old_bundle_give_the_same_bytes_from_the_same_routines) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], line, strlen(line)), strlen(line));
    close(ends[1]);
    const char *targets = "x86-64-v2,aarch64";
    kerna_context *context = new_context();
    kerna_bundler *bundlers[3];
    kerna_manifest first = bundle_of(context, targets, in_memory, &bundlers[0]);
    uint64_t compiles = compiles_in(context);
    kerna_manifest piped = {KERNA_MANIFEST_DESCRIPTOR, "pipe", .descriptor = ends[0]};
    kerna_manifest others[] = {
        bundle_of(context, targets, piped, &bundlers[1]),
        bundle_of(context, NULL, first, &bundlers[2]), /* with the old bundle's targets */
    };
    for (size_t i = 0; i < KN_COUNT(others); i++) {
        ck_assert_uint_eq(others[i].length, first.length);
        ck_assert(memcmp(others[i].bytes, first.bytes, first.length) == 0);
    }
    /* Each has compiled only the call's one kernel, for both targets. */
    ck_assert_uint_eq(compiles_in(context), compiles + 2 * KN_COUNT(others));
    for (size_t i = 0; i < KN_COUNT(bundlers); i++) kerna_bundler_free(bundlers[i]);
    kerna_context_free(context);
    close(ends[0]);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("manifests");
    tcase_add_test(tests, a_failure_keeps_its_status_and_names_its_line);
    tcase_add_test(tests, a_bad_description_is_refused);
    tcase_add_test(tests, waiting_for_a_silent_pipe_can_be_interrupted);
    tcase_add_loop_test(tests, a_spec_is_written_as_it_would_be_read, 0, KN_COUNT(respellings));
    tcase_add_test(tests, bad_specs_and_operands);
    tcase_add_test(tests, a_pipe_and_an_old_bundle_give_the_same_bytes_from_the_same_routines);
    tcase_add_loop_test(tests, threads_share_a_range_and_agree_on_its_first_fault, 0, 2);
    return test_suite_of("manifests", tests);
}
