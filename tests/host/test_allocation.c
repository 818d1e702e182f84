/* Each story is told again and again: first its first allocation fails, then its second, until none does.
 * A step that meets the failure must either cope, or report it and then work on the same objects. */
#include "tests/host/faults.h"
#include "tests/host/host.h"

#include <kerna/inspect.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Memory is back once a step has reported its lack. */
static bool ran_out(kerna_status status, int line) {
    if (status == KERNA_OK) return false;
    ck_assert_msg(status == KERNA_ERROR_MEMORY && faults->refusals && faults->first_refused,
                  "line %d, allocation %ld: status %d, %s", line, faults->first_refused, status,
                  kerna_last_error());
    faults->first_refused = 0;
    return true;
}

#define PERSIST(step)                                                                                        \
    while (ran_out(step, __LINE__)) continue

/* Only the bundler allocates thousands of times, as it writes each of the evaluator's routines in one way. */
static long next_turn(long turn, long total) {
    enum { TOO_MANY = 1000, ONE_BY_ONE = 48 };
    return total < TOO_MANY || turn < ONE_BY_ONE ? turn + 1 : 2 * turn + 1;
}

static void tell(void (*story)(void), bool keeps_refusing) {
    story(); /* which fills the disk cache, so that few tellings compile */
    int files = count_entries("/proc/self/fd");
    faults->requests = 0;
    story();
    long turn = 0, total = faults->requests;
    do {
        *faults = (ledger){.first_refused = turn = next_turn(turn, total), keeps_refusing};
        story();
        ck_assert_msg(!faults->held_count && !faults->mapped_pages && count_entries("/proc/self/fd") == files,
                      "allocation %ld leaves %zu blocks and %td pages, or a file", turn, faults->held_count,
                      faults->mapped_pages);
    } while (faults->refusals);
    ck_assert_int_gt(turn, 5);
}

/* Paths are relative to a folder of the test's own. */
static kerna_context *new_context(kerna_options options) {
    options.size = sizeof options;
    options.threads = 2;
    options.executor.run = run_pieces_in_turn;
    kerna_context *context = NULL;
    PERSIST(kerna_context_new(&options, &context));
    ck_assert(!options.cache_dir || kerna_cache_dir(context));
    return context;
}

/* The program keeps its context alive. */
static kerna_program *new_program(kerna_options options, const char *text) {
    kerna_context *context = new_context(options);
    kerna_program *program = NULL;
    PERSIST(kerna_parse(context, text, &program));
    kerna_context_free(context);
    return program;
}

static const kerna_options cached = {.cache_dir = "cache"};

/* Frees the program. */
static void do_work(kerna_program *program, const work *work) {
    kerna_array result = {0};
    PERSIST(kerna_run(program, work->inputs, work->input_count, &result, 1));
    ck_assert(is_result_of(work, &result));
    kerna_array_free(&result);
    kerna_program_free(program);
}

static void dense_run(void) {
    do_work(new_program(cached, works[DENSE].text), &works[DENSE]);
}

static void gather_run(void) {
    do_work(new_program(cached, works[GATHER].text), &works[GATHER]);
}

static void large_buffers(void) {
    kerna_context *context = new_context(cached);
    for (size_t bytes = 1 << 17; bytes < 1 << 23; bytes *= 4) {
        void *buffer = NULL;
        PERSIST((buffer = kerna_buffer_new(context, bytes)) ? KERNA_OK : KERNA_ERROR_MEMORY);
        kerna_buffer_free(buffer);
    }
    kerna_context_free(context);
}

/* 1 0 2, with its columns out of order
 * 0 0 3 */
static const kerna_pattern small_pattern = {KERNA_CSR, KERNA_INT32, 3, (int32_t[]){0, 2, 3},
                                            (int32_t[]){2, 0, 2}};
static const kerna_array small_matrix = {(float[]){2, 1, 3}, KERNA_FLOAT32, 2, (int64_t[]){2, 3},
                                         .pattern = &small_pattern};

/* Sorts, transposes and merges patterns. */
static void sparse_run(void) {
    kerna_program *program = new_program(cached, "sum(abs(s - t.T), axis=1)");
    kerna_pattern pattern = {KERNA_CSR, KERNA_INT32, 1, (int32_t[]){0, 1, 1, 1}, (int32_t[]){1}};
    kerna_array other = {(float[]){5}, KERNA_FLOAT32, 2, EXTENTS(3, 2), .pattern = &pattern}, result = {0};
    PERSIST(kerna_run(program, LIST(small_matrix, other), &result, 1));
    assert_values(&result, KERNA_FLOAT32, float, 3, 8);
    kerna_array_free(&result);
    kerna_program_free(program);
}

static void sparse_results(void) {
    kerna_program *program = new_program(cached, "abs(s[i] * 2), sum(s)");
    kerna_array results[2] = {0};
    PERSIST(kerna_run(program, LIST(small_matrix, ARRAY(((int32_t[]){1, 0}), KERNA_INT32, 2)), results, 2));
    const float *stored = results[0].data;
    ck_assert(stored[0] == 6 && stored[1] == 2 && stored[2] == 4);
    assert_values(&results[1], KERNA_FLOAT32, float, 6);
    for (int i = 0; i < 2; i++) kerna_array_free(&results[i]);
    kerna_program_free(program);
}

/* The fifth pick in a row starts a new section. */
static void sparse_sections(void) {
    kerna_program *program = new_program(cached, "sum(s[::-1][::-1][::-1][::-1][:1], axis=1)");
    kerna_array result = {0};
    kerna_call *call = NULL;
    char *plan = NULL;
    PERSIST(kerna_prepare(program, &small_matrix, 1, NULL, 1, &call));
    PERSIST(kerna_dump(call, KERNA_STAGE_PLAN, &plan));
    ck_assert_ptr_nonnull(strstr(plan, "section 2 of 2"));
    PERSIST(kerna_run(program, &small_matrix, 1, &result, 1));
    assert_values(&result, KERNA_FLOAT32, float, 3);
    kerna_array_free(&result);
    kerna_text_free(plan);
    kerna_call_free(call);
    kerna_program_free(program);
}

/* So many that a run's bookkeeping leaves the stack. The output overlaps them otherwise than when bound. */
static void many_operands(void) {
    enum { COUNT = 300 };
    char text[COUNT * 8], *end = text + sprintf(text, "\u00b5 * 0.5");
    double numbers[] = {1, 2, 3}, two = 2;
    kerna_array pair = ARRAY(NULL, KERNA_FLOAT64, 2), inputs[COUNT] = {pair};
    const void *data[COUNT] = {numbers};
    for (int i = 1; i < COUNT; i++) {
        end += sprintf(end, i == 1 ? "+(k%d" : i < COUNT - 1 ? "+k%d" : "+k%d)", i);
        data[i] = &two;
        inputs[i] = WEAK(&two, KERNA_FLOAT64);
    }
    kerna_program *program = new_program(cached, text);
    kerna_call *call = NULL;
    PERSIST(kerna_bind(program, inputs, COUNT, &pair, 1, &call));
    PERSIST(kerna_call_run(call, data, (void *[]){numbers + 1}, NULL, 0));
    ck_assert(numbers[0] == 1 && numbers[1] == 598.5 && numbers[2] == 599);
    kerna_call_free(call);
    kerna_program_free(program);
}

/* A builder's failure sticks, so a retry starts a new one. */
static kerna_status build_gather(kerna_context *context, kerna_program **program) {
    kerna_builder *b = NULL;
    kerna_status status = kerna_builder_new(context, &b);
    if (status != KERNA_OK) return status;
    kerna_value x = kerna_build_input(b, "x"), rows = kerna_build_index(b, x, kerna_build_input(b, "picks"));
    for (int i = 0; i < 20; i++)
        rows = kerna_build_call(b, "maximum", (kerna_value[]){rows, kerna_build_float(b, -0.5)}, NULL, 2);
    kerna_value arguments[] = {rows, kerna_build_int(b, 1)};
    kerna_build_output(b, "sums", kerna_build_call(b, "sum", arguments, (const char *[]){NULL, "axis"}, 2));
    status = kerna_builder_finish(b, program);
    kerna_builder_free(b);
    return status;
}

static void builder(void) {
    kerna_context *context = new_context(cached);
    kerna_program *program = NULL;
    PERSIST(build_gather(context, &program));
    do_work(program, &works[GATHER]);
    kerna_context_free(context);
}

static void dumps(void) {
    static const char *const marks[] = {"kernel", "define", "define", "ret", "return t"};
    kerna_program *program = new_program(cached, "a + b");
    kerna_call *call = NULL;
    PERSIST(kerna_prepare(program, chain_inputs, 2, NULL, 1, &call));
    for (kerna_stage stage = KERNA_STAGE_PLAN; stage <= KERNA_STAGE_TENSORS; stage++) {
        char *text = NULL;
        PERSIST(kerna_dump(call, stage, &text));
        ck_assert_ptr_nonnull(strstr(text, marks[stage]));
        kerna_text_free(text);
    }
    kerna_call_free(call);
    kerna_program_free(program);
}

static void count_step(void *count, const kerna_step *step) {
    *(uint64_t *)count += step->operations;
}

static void replaying(void) {
    static const char text[] =
        "{\"program\": \"t[i] * k\", \"inputs\": {\"t\": \"int8[n=1..2]\", \"i\": \"int8[1]\", \"k\": 3}}";
    kerna_context *context = new_context(cached);
    kerna_line *line = NULL;
    const kerna_line_operand *indices = NULL;
    kerna_call *call = NULL;
    PERSIST(kerna_line_read(context, &(kerna_manifest){KERNA_MANIFEST_BYTES, "line", text, strlen(text)}, 1,
                            &line));
    PERSIST(kerna_line_describe(line, 1, &indices));
    ck_assert_int_eq(indices->index_bound, 2);
    PERSIST(kerna_line_prepare(line, NULL, &call));
    int8_t result = 0;
    uint64_t operations = 0;
    const void *inputs[] = {(int8_t[]){4, 5}, &(int8_t){1}, &(int64_t){3}};
    PERSIST(kerna_call_profile(call, inputs, (void *[]){&result}, count_step, &operations));
    ck_assert(result == 15 && operations > 0);
    kerna_call_free(call);
    kerna_line_free(line);
    kerna_context_free(context);
}

/* Frees the program, which is "a + b". */
static void add_numbers(kerna_program *program) {
    kerna_array result = {0}, numbers = ARRAY(((uint32_t[]){1, 2, 3}), KERNA_UINT32, 3);
    PERSIST(kerna_run(program, LIST(numbers, numbers), &result, 1));
    assert_values(&result, KERNA_UINT32, uint32_t, 2, 4, 6);
    kerna_array_free(&result);
    kerna_program_free(program);
}

static void expect_sound(void *unused, const kerna_stored_kernel *kernel) {
    (void)unused;
    ck_assert_msg(!kernel->fault, "a sound file %s", kernel->fault);
}

static void cold_disk_cache(void) {
    add_numbers(new_program((kerna_options){.cache_dir = "cache", .cache_bytes = 3 * 4096}, "a + b"));
    kerna_context *context = new_context(cached);
    PERSIST(kerna_cache_list(context, expect_sound, NULL));
    PERSIST(kerna_cache_clear(context, NULL));
    ck_assert_int_le(count_entries("cache"), 0);
    kerna_context_free(context);
}

/* After the first telling there is no compiler to turn to. */
static void warm_disk_cache(void) {
    add_numbers(
        new_program((kerna_options){.cache_dir = "cache", .jit = access("cache", F_OK) ? 1 : -1}, "a + b"));
}

/* The second context finds its line in the file. */
static void recording(void) {
    for (int i = 0; i < 2; i++)
        add_numbers(new_program((kerna_options){.cache_dir = "cache", .record = "calls.jsonl"}, "a + b"));
    ck_assert_int_eq(count_lines("calls.jsonl", "a + b"), 1);
    unlink("calls.jsonl");
}

static kerna_bundler *new_bundler(const char *text, const kerna_array *inputs) {
    kerna_context *context = new_context(cached);
    kerna_program *program = NULL;
    kerna_bundler *bundler = NULL;
    PERSIST(kerna_parse(context, text, &program));
    PERSIST(kerna_bundler_new(context, NULL, &bundler));
    PERSIST(kerna_bundler_add(bundler, program, inputs, kerna_program_input_count(program), NULL, 0, NULL));
    kerna_program_free(program);
    kerna_context_free(context);
    return bundler;
}

/* The first telling, which meets no failure, makes the file. */
static void need_bundle(const char *name, const char *text, const kerna_array *inputs) {
    if (access(name, F_OK) == 0) return;
    kerna_bundler *bundler = new_bundler(text, inputs);
    const void *bytes = NULL;
    size_t length = 0;
    assert_ok(kerna_bundler_finish(bundler, NULL, NULL, &bytes, &length));
    FILE *file = fopen(name, "we");
    if (!file) abort();
    fwrite(bytes, 1, length, file);
    fclose(file);
    kerna_bundler_free(bundler);
}

static size_t read_bundle(const char *name, char **bytes) {
    static char room[1 << 20];
    FILE *file = fopen(name, "re");
    if (!file) abort();
    size_t length = fread(*bytes = room, 1, sizeof room, file);
    fclose(file);
    return length;
}

static void expect_same_bundle(kerna_bundler *bundler) {
    const void *bytes = NULL;
    char *expected = NULL;
    size_t length = 0;
    PERSIST(kerna_bundler_finish(bundler, NULL, NULL, &bytes, &length));
    ck_assert_uint_eq(length, read_bundle("minus.kerna", &expected));
    ck_assert(memcmp(bytes, expected, length) == 0);
    kerna_bundler_free(bundler);
}

/* Every telling compiles, and a scalar has the fewest kernels. */
static const kerna_array scalar = {.dtype = KERNA_INT32};

static void bundler_adding(void) {
    need_bundle("minus.kerna", "-a", &scalar);
    expect_same_bundle(new_bundler("-a", &scalar));
}

/* From lines of JSON, and from a bundle's file. */
static void manifest_reading(void) {
    static const char line[] =
        "{\"program\": \"-a\", \"inputs\": {\"a\": \"int32[]\"}, \"outputs\": [null]}\n"
        "{\"program\": \"-a\", \"inputs\": {\"a\": \"int32[n=0..1]\"}}";
    need_bundle("minus.kerna", "-a", &scalar);
    kerna_context *context = new_context((kerna_options){0});
    kerna_manifest manifests[] = {{KERNA_MANIFEST_PATH, "minus.kerna"},
                                  {KERNA_MANIFEST_BYTES, "line", line, strlen(line)}};
    kerna_bundler *bundler = NULL;
    PERSIST(kerna_bundler_from_manifests(context, NULL, manifests, COUNT_OF(manifests), NULL, &bundler));
    kerna_bundler_free(bundler);
    kerna_context_free(context);
}

static void bundler_finishing(void) {
    need_bundle("minus.kerna", "-a", &scalar);
    long turn = faults->first_refused;
    faults->first_refused = 0;
    kerna_bundler *bundler = new_bundler("-a", &scalar);
    faults->requests = 0;
    faults->first_refused = turn;
    expect_same_bundle(bundler);
}

/* To add it again after each failure would take too long. */
static void sparse_bundler(void) {
    kerna_context *context = new_context((kerna_options){0});
    kerna_program *program = NULL;
    kerna_bundler *bundler = NULL;
    PERSIST(kerna_parse(context, "sum(s)", &program));
    PERSIST(kerna_bundler_new(context, NULL, &bundler));
    long refusals = faults->refusals;
    bool failed = ran_out(kerna_bundler_add(bundler, program, &small_matrix, 1, NULL, 0, NULL), __LINE__);
    ck_assert(failed == (faults->refusals > refusals));
    kerna_bundler_free(bundler);
    kerna_program_free(program);
    kerna_context_free(context);
}

/* The operands are not those that were bundled, so the call falls back to the evaluator. */
static void dense_bundle(void) {
    need_bundle("add.kerna", "a + b", chain_inputs);
    add_numbers(new_program((kerna_options){.bundles = "add.kerna", .jit = -1}, "a + b"));
    char *bytes = NULL, *manifest = NULL;
    size_t length = read_bundle("add.kerna", &bytes);
    kerna_context *context = new_context((kerna_options){0});
    PERSIST(kerna_load_bundle_bytes(context, bytes, length));
    PERSIST(kerna_bundle_list("add.kerna", expect_sound, NULL));
    PERSIST(kerna_bundle_manifest("add.kerna", &manifest));
    ck_assert_ptr_nonnull(strstr(manifest, "a + b"));
    kerna_text_free(manifest);
    kerna_context_free(context);
}

static void sparse_bundle(void) {
    need_bundle("sum.kerna", "sum(s, axis=1)", works[SPARSE].inputs);
    kerna_program *program =
        new_program((kerna_options){.bundles = "sum.kerna", .jit = -1}, "sum(s, axis=1)");
    kerna_array result = {0};
    PERSIST(kerna_run(program, &small_matrix, 1, &result, 1));
    assert_values(&result, KERNA_FLOAT32, float, 3, 3);
    kerna_array_free(&result);
    kerna_program_free(program);
}

/* The slowest is last, and is told only with one failure. */
static void (*const stories[])(void) = {
    dense_run,       gather_run,        large_buffers,    sparse_run,    sparse_results,
    sparse_sections, many_operands,     builder,          dumps,         replaying,
    cold_disk_cache, warm_disk_cache,   recording,        dense_bundle,  sparse_bundle,
    sparse_bundler,  bundler_finishing, manifest_reading, bundler_adding};

static void tell_in_a_folder(int story, bool keeps_refusing) {
    path folder = make_folder();
    ck_assert_int_eq(chdir(folder.text), 0);
    tell(stories[story], keeps_refusing);
    remove_folder(&folder);
}

START_TEST(one_allocation_fails) {
    tell_in_a_folder(_i, false);
}

START_TEST(every_later_one_fails_too) {
    tell_in_a_folder(_i, true);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("allocation");
    tcase_add_loop_test(tests, one_allocation_fails, 0, COUNT_OF(stories));
    tcase_add_loop_test(tests, every_later_one_fails_too, 0, COUNT_OF(stories) - 1);
    return test_suite_of("allocation", tests);
}
