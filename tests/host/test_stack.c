/* Measures how much of a thread's stack Kerna uses, on the programs that go deepest. */
#include "support/arena.h"
#include "tests/host/host.h"

#include <kerna/deploy.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A sanitizer keeps its own state for the thread at the top. */
enum { MEASURED_BYTES = 4 << 20, PAINT = 0xA5 };

typedef struct measurement {
    void (*body)(void *);
    void *argument;
    const unsigned char *stack;
    size_t used;
} measurement;

__attribute__((no_sanitize("address", "thread"))) static void *measure(void *argument) {
    measurement *m = argument;
    m->body(m->argument);
    const unsigned char *lowest = m->stack;
    while (*lowest == PAINT) lowest++;
    m->used = (size_t)((const unsigned char *)__builtin_frame_address(0) - lowest);
    return NULL;
}

/* Runs the body on a new thread, whose stack is painted first. */
static void assert_keeps_to_bound(void (*body)(void *), void *argument) {
    void *stack = mmap(NULL, MEASURED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(stack, MAP_FAILED);
    measurement m = {body, argument, memset(stack, PAINT, MEASURED_BYTES)};
    pthread_attr_t attributes;
    pthread_t thread;
    ck_assert_int_eq(pthread_attr_init(&attributes), 0);
    ck_assert_int_eq(pthread_attr_setstack(&attributes, stack, MEASURED_BYTES), 0);
    ck_assert_int_eq(pthread_create(&thread, &attributes, measure, &m), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
    munmap(stack, MEASURED_BYTES);
    ck_assert_uint_le(m.used, KERNA_STACK_BYTES);
}

typedef struct piece {
    void (*work)(void *, int);
    void *argument;
    int index;
} piece;

static void do_piece(void *argument) {
    const piece *p = argument;
    p->work(p->argument, p->index);
}

static void run_pieces_measured(void *user, int count, void (*work)(void *, int), void *argument) {
    ++*(int *)user;
    for (int i = 0; i < count; i++) assert_keeps_to_bound(do_piece, &(piece){work, argument, i});
}

/* The text is `start`, then `opening` and `closing` so many times on either side of `middle`. The inputs are
 * x, a vector of SIDE ones, or s, the sparse identity of that size. */
typedef struct deep_program {
    const char *start, *opening, *middle, *closing;
    int times;
    double first_element;
} deep_program;

enum { SIDE = 4 };

static const deep_program deep_programs[] = {
    {"", "(", "x", ")", 1000, 1},
    {"", "-abs(", "x", ")", 1000, -1},
    {"", "x.clip(max=", "x", ")", 1000, 1},
    {"", "", "x", " + x", 3000, 3001},
    {"", "", "x", "[::-1].T", 100000, 1},
    {"", "x = x * 2 - 1; ", "x[[2]]", "", 300, 1},
    {"i = [1, 0]; ", "i = arange(2)[i]; ", "x[i]", "", 300, 1},
    {"", "x = concatenate([x, [2.0]]); ", "x", "", 300, 1},
    {"x", "[", "0", "]", 32, 1},
    {"", "s = -s; ", "sum(s[[2, 0]] @ arange(4))", "", 250, 2},
};

static const char *text_of(kn_arena *arena, const deep_program *deep) {
    kn_text text = {0};
    kn_print(arena, &text, "%s", deep->start);
    for (int i = 0; i < deep->times; i++) kn_print(arena, &text, "%s", deep->opening);
    kn_print(arena, &text, "%s", deep->middle);
    for (int i = 0; i < deep->times; i++) kn_print(arena, &text, "%s", deep->closing);
    return text.items;
}

static double ones[SIDE] = {1, 1, 1, 1};
static int32_t counting[SIDE + 1] = {0, 1, 2, 3, 4};
static const kerna_pattern diagonal = {KERNA_CSR, KERNA_INT32, SIDE, counting, counting};
static const int64_t sides[] = {SIDE, SIDE};
static const kerna_array vector = {ones, KERNA_FLOAT64, 1, sides},
                         identity = {ones, KERNA_FLOAT64, 2, sides, .pattern = &diagonal};

/* Frees the program. */
static void run_and_dump(kerna_program *program, double first_element) {
    const kerna_array *input = kerna_program_input_index(program, "s") == 0 ? &identity : &vector;
    kerna_array result = {0};
    assert_ok(kerna_run(program, input, 1, &result, 1));
    ck_assert_double_eq(*(double *)result.data, first_element);
    kerna_array_free(&result);
    kerna_call *call = NULL;
    assert_ok(kerna_prepare(program, input, 1, NULL, 1, &call));
    for (kerna_stage stage = KERNA_STAGE_PLAN; stage <= KERNA_STAGE_IR; stage++) {
        char *text = NULL;
        assert_ok(kerna_dump(call, stage, &text));
        kerna_text_free(text);
    }
    kerna_call_free(call);
    kerna_program_free(program);
}

static void use_deep_program(void *argument) {
    const deep_program *deep = argument;
    kn_arena arena = {0};
    kerna_context *context = context_with(NULL);
    kerna_program *program = NULL;
    assert_ok(kerna_parse(context, text_of(&arena, deep), &program));
    run_and_dump(program, deep->first_element);
    kerna_context_free(context);
    kn_arena_free(&arena);
}

START_TEST(deep_programs_keep_to_the_bound) {
    assert_keeps_to_bound(use_deep_program, (void *)&deep_programs[_i]);
}

static void build_deep_program(void *context) {
    kerna_builder *builder = NULL;
    assert_ok(kerna_builder_new(context, &builder));
    kerna_value value = kerna_build_input(builder, "x"), tuple = value;
    for (int i = 0; i < 20000; i++) {
        value = kerna_build_call(builder, "transpose", &value, NULL, 1);
        tuple = kerna_build_tuple(builder, (kerna_value[]){tuple, tuple}, 2);
    }
    kerna_build_output(builder, NULL, value);
    kerna_program *program = NULL;
    assert_ok(kerna_builder_finish(builder, &program));
    kerna_builder_free(builder);
    run_and_dump(program, 1);
}

START_TEST(so_does_the_builder) {
    assert_keeps_to_bound(build_deep_program, test_context());
}

static void do_all_work(void *options) {
    kerna_context *context = context_with(options);
    ck_assert(context_does_all_work(context));
    kerna_context_free(context);
}

START_TEST(so_do_openmp_the_disk_cache_and_recording) {
    path folder = make_folder(), cache = path_in(&folder, "a/cache"), record = path_in(&folder, "record");
    for (int time = 0; time < 2; time++)
        assert_keeps_to_bound(do_all_work,
                              OPTIONS(.threads = 8, .cache_dir = cache.text, .record = record.text));
    remove_folder(&folder);
}

/* The evaluator recurses once for each axis, and no two of these can merge. */
static void evaluate_many_axes(void *context) {
    enum { AXES = 20 };
    int64_t shape[AXES], strides[AXES];
    for (int i = 0; i < AXES; i++) {
        shape[i] = 2;
        strides[i] = 1;
    }
    int8_t x[AXES + 1] = {[AXES] = 7};
    kerna_program *program = NULL;
    assert_ok(kerna_parse(context, "sum(x + 1)", &program));
    kerna_array sum = {0};
    assert_ok(kerna_run(program, &(kerna_array){x, KERNA_INT8, AXES, shape, strides}, 1, &sum, 1));
    ck_assert_int_eq(*(int64_t *)sum.data, (1 << AXES) + 7);
    kerna_array_free(&sum);
    kerna_program_free(program);
}

START_TEST(so_does_the_evaluator) {
    assert_keeps_to_bound(do_all_work, OPTIONS(.threads = 1, .plan = "general"));
    kerna_context *context = context_with(OPTIONS(.threads = 1, .plan = "general"));
    assert_keeps_to_bound(evaluate_many_axes, context);
    kerna_context_free(context);
}

static void bundle_and_serve(void *context) {
    kerna_program *program = NULL;
    assert_ok(kerna_parse(context, works[GATHER].text, &program));
    size_t length = 0;
    void *bundle = bundle_of(context, program, works[GATHER].inputs, &length);
    assert_ok(kerna_load_bundle_bytes(context, bundle, length));
    ck_assert(context_does_all_work(context));
    free(bundle);
    kerna_program_free(program);
}

START_TEST(so_do_the_bundler_and_an_executors_pieces) {
    int regions = 0;
    kerna_context *context = context_with(OPTIONS(.threads = 2, .executor = {run_pieces_measured, &regions}));
    assert_keeps_to_bound(bundle_and_serve, context);
    ck_assert_int_gt(regions, WORK_COUNT);
    kerna_context_free(context);
}

/* Many totals over a short axis make the kernels with the largest frames. */
static void sum_many_times(void *context) {
    enum { ROWS = 20000, SUMS = 60 };
    kn_arena arena = {0};
    kn_text text = {0};
    for (int i = 0; i < SUMS; i++) kn_print(&arena, &text, "sum(x * %d, axis=0), ", i + 2);
    kerna_program *program = NULL;
    assert_ok(kerna_parse(context, text.items, &program));
    float *x = KN_NEW(&arena, float, (size_t)ROWS * 6);
    x[0] = 1;
    kerna_array sums[SUMS] = {0};
    assert_ok(kerna_run(program, &ARRAY(x, KERNA_FLOAT32, ROWS, 2, 3), 1, sums, SUMS));
    for (int i = 0; i < SUMS; i++) {
        ck_assert_float_eq(*(float *)sums[i].data, (float)(i + 2));
        kerna_array_free(&sums[i]);
    }
    kerna_program_free(program);
    kn_arena_free(&arena);
}

START_TEST(so_do_kernels_that_spill) {
    assert_keeps_to_bound(sum_many_times, test_context());
}

Suite *test_suite(void) {
    Suite *suite = suite_create("stack");
    TCase *tests = add_case(suite, "stack");
    tcase_add_loop_test(tests, deep_programs_keep_to_the_bound, 0, COUNT_OF(deep_programs));
    tcase_add_test(tests, so_does_the_builder);
    tcase_add_test(tests, so_do_openmp_the_disk_cache_and_recording);
    tcase_add_test(tests, so_does_the_evaluator);
    tcase_add_test(tests, so_do_the_bundler_and_an_executors_pieces);
    tcase_add_test(tests, so_do_kernels_that_spill);
    return suite;
}
