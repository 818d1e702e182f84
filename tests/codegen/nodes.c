/* Each kind of node, and the compiler's entry points. */
#include "runtime/stream.h"
#include "tests/codegen/kernels.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const kerna_dtype widths[] = {KERNA_BOOL, KERNA_UINT8, KERNA_FLOAT16, KERNA_FLOAT32, KERNA_INT64};

static bool ran(const draft *d, kn_target target, launch with) {
    int fault = run_draft(d, target, with);
    ck_assert(fault == KN_FAULT_NONE || fault == NOT_RUN);
    return fault != NOT_RUN;
}

static void fill_bytes(unsigned char *bytes, size_t count, uint64_t seed) {
    for (size_t i = 0; i < count; i++) bytes[i] = test_random(&seed) % 3 ? test_random(&seed) : 0;
}

/* What a kernel writes after it has read the element. */
static uint64_t copied(const void *items, kerna_dtype dtype, size_t index) {
    uint64_t bits = get_bits(items, dtype, index);
    return dtype == KERNA_BOOL ? bits != 0 : bits;
}

START_TEST(scalars_and_scratch) {
    draft *d = new_draft();
    kn_ref scratch = add_node(d, (kn_node){KN_NODE_SCRATCH, .lanes = 1});
    kn_ref ramp = add_node(d, (kn_node){KN_NODE_RAMP, KERNA_INT64, 4});
    add_store(d, scratch, add_binary(d, KN_OP_ADD, ramp, add_constant(d, KERNA_INT64, 4, -2)));
    kn_ref reloaded = add_load(d, KERNA_INT64, 4, scratch);
    add_store(d, add_buffer(d, 1), reloaded);
    kn_node quotient = {KN_NODE_QUOTIENT, KERNA_INT64, 1, .args = {add_parameter(d, 2), add_parameter(d, 0)}};
    kn_ref values[] = {add_node(d, quotient), add_node(d, (kn_node){KN_NODE_FIRST_TASK, KERNA_INT64, 1}),
                       add_node(d, (kn_node){KN_NODE_END_TASK, KERNA_INT64, 1})};
    for (int i = 0; i < 3; i++) add_store(d, add_element(d, 1, add_index(d, 4 + i), 8), values[i]);
    add_node(d, (kn_node){KN_NODE_PREFETCH, .args = {add_buffer(d, 0), add_index(d, KN_PREFETCH_NEAR)}});
    int64_t out[7] = {0}, parameters[] = {7, 0, 7000000000006};
    if (!ran(d, _i, (launch){(void *[]){NULL, out}, parameters, 5, 9})) return;
    static const int64_t wanted[] = {-2, -1, 0, 1, 1000000000000, 5, 9};
    for (size_t i = 0; i < KN_COUNT(out); i++) ck_assert_int_eq(out[i], wanted[i]);
}

/* Fibonacci numbers, whose accumulators feed each other, in an inner loop that may not run at all. */
START_TEST(loops_and_accumulators) {
    draft *d = new_draft();
    kn_ref zero = add_index(d, 0), one = add_index(d, 1), outer = begin_task_loop(d, 1);
    kn_ref total = add_carry(d, zero), inner = begin_loop(d, zero, outer, 2);
    kn_ref a = add_carry(d, zero), b = add_carry(d, one);
    d->nodes[a].args[1] = b;
    d->nodes[b].args[1] = add_binary(d, KN_OP_ADD, a, b);
    end_loop(d, inner);
    kn_ref number = add_result(d, a);
    add_store(d, add_element(d, 0, outer, 8), number);
    d->nodes[total].args[1] = add_binary(d, KN_OP_ADD, total, number);
    end_loop(d, outer);
    kn_ref sum = add_result(d, total);
    add_store(d, add_buffer(d, 1), sum);
    int64_t out[12] = {0}, out_sum = 0;
    if (!ran(d, _i, (launch){(void *[]){out + 2, &out_sum}, .begin = -2, .end = 10})) return;
    static const int64_t wanted[] = {0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 5};
    for (size_t i = 0; i < KN_COUNT(out); i++) ck_assert_int_eq(out[i], wanted[i]);
    ck_assert_int_eq(out_sum, 19);
}

START_TEST(bool_accumulators) {
    enum { LANES = 8, ROWS = 3 };
    draft *d = new_draft();
    kn_ref none = add_constant(d, KERNA_BOOL, LANES, 0), limit = add_constant(d, KERNA_INT32, LANES, 5);
    kn_ref loop = begin_task_loop(d, 1), any = add_carry(d, none);
    kn_ref row = add_load(d, KERNA_INT32, LANES, add_element(d, 0, loop, 4 * LANES));
    d->nodes[any].args[1] = add_binary(d, KN_OP_OR, any, add_binary(d, KN_OP_LESS, limit, row));
    end_loop(d, loop);
    kn_ref result = add_result(d, any);
    add_store(d, add_buffer(d, 1), result);
    int32_t in[ROWS][LANES] = {{6, 0, 0, 5}, {0, 9, 0, 0, 0, 0, 0, 6}, {7, 0, 0, 0, 0, 8}};
    unsigned char out[LANES];
    if (!ran(d, _i, (launch){(void *[]){in, out}, .end = ROWS})) return;
    ck_assert_mem_eq(out, ((unsigned char[]){1, 1, 0, 0, 0, 1, 0, 1}), sizeof out);
}

static void try_shuffle(kn_target target, kerna_dtype dtype, int from, int operands, int to,
                        uint64_t *state) {
    unsigned char in[2 * KN_MAX_LANES * 8], out[KN_MAX_LANES * 8], table[KN_MAX_LANES];
    fill_bytes(in, sizeof in, test_random(state));
    for (int i = 0; i < to; i++) table[i] = test_random(state) % (uint64_t)(from * operands);
    draft *d = new_draft();
    kn_node shuffle = {KN_NODE_SHUFFLE, dtype, to, .table = table};
    for (int k = 0; k < operands; k++)
        shuffle.args[k] = add_load(d, dtype, from, add_element(d, 0, add_index(d, k * from), kn_size(dtype)));
    kn_ref result = add_node(d, shuffle);
    add_store(d, add_buffer(d, 1), result);
    if (!ran(d, target, (launch){(void *[]){in, out}})) return;
    for (int i = 0; i < to; i++) ck_assert_uint_eq(get_bits(out, dtype, i), copied(in, dtype, table[i]));
}

START_TEST(shuffles) {
    static const int lanes[][2] = {{1, 1}, {1, 2}, {1, 16}, {8, 1}, {4, 8}, {16, 4}, {64, 64}};
    uint64_t state = _i;
    for (size_t w = 0; w < KN_COUNT(widths); w++)
        for (size_t i = 0; i < KN_COUNT(lanes); i++)
            for (int operands = 1; operands <= 2; operands++)
                try_shuffle(_i, widths[w], lanes[i][0], operands, lanes[i][1], &state);
}

/* `size` bytes that end where an unreadable page begins. */
static unsigned char *before_guard(size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return pages + page - size;
}

/* Reads backward with gaps, and writes forward with other gaps, at odd addresses. */
static void try_strides(kn_target target, kerna_dtype dtype, int lanes) {
    int64_t size = kn_size(dtype), strides[] = {-(size + 1), size + 3};
    size_t in_size = (lanes - 1) * -strides[0] + size, out_size = (lanes - 1) * strides[1] + size;
    unsigned char *in = before_guard(in_size), *out = before_guard(out_size), *last = in + in_size - size;
    unsigned char wanted[KN_MAX_LANES * 16] = {0};
    fill_bytes(in, in_size, lanes);
    for (int i = 0; i < lanes; i++)
        set_bits(wanted + i * strides[1], dtype, 0, copied(last + i * strides[0], dtype, 0));
    draft *d = new_draft();
    kn_ref value =
        add_node(d, (kn_node){KN_NODE_GATHER, dtype, lanes, .args = {add_buffer(d, 0), add_parameter(d, 0)}});
    add_node(d, (kn_node){KN_NODE_SCATTER, .args = {add_buffer(d, 1), value, add_parameter(d, 1)}});
    if (ran(d, target, (launch){(void *[]){last, out}, strides})) ck_assert_mem_eq(out, wanted, out_size);
}

/* Streams a run of `bytes` to a place that starts within a line. */
START_TEST(streams) {
    enum { BYTES = 1000, SKIP = 3 };
    static _Alignas(64) char out[2 * BYTES], wanted[2 * BYTES];
    static kn_stream stream;
    fill_bytes((unsigned char *)stream.run, BYTES, 1);
    memcpy(wanted + SKIP, stream.run, BYTES);
    draft *d = new_draft();
    kn_ref from = add_buffer(d, 0), to = add_buffer(d, 1);
    add_node(d, (kn_node){KN_NODE_STREAM, .args = {from, to, add_index(d, BYTES)}});
    add_node(d, (kn_node){KN_NODE_STREAM, .args = {from, to, add_index(d, 0)}});
    if (ran(d, _i, (launch){(void *[]){&stream, out + SKIP}})) ck_assert_mem_eq(out, wanted, sizeof out);
}

/* Copies vectors up to the first that has a zero, and past the cache if the place is aligned. */
START_TEST(a_loop_that_leaves_early) {
    enum { LANES = 16, COUNT = 8 * LANES };
    draft *d = new_draft();
    kn_ref to = add_buffer(d, 1), zeros = add_constant(d, KERNA_INT32, LANES, 0);
    kn_ref offset = add_node(d, (kn_node){KN_NODE_MISALIGNMENT, KERNA_INT64, 1, .args = {to}, .number = 64});
    kn_ref is_aligned = add_binary(d, KN_OP_EQUAL, offset, add_index(d, 0));
    kn_ref loop = begin_task_loop(d, LANES),
           values = add_load(d, KERNA_INT32, LANES, add_element(d, 0, loop, 4));
    add_node(d, (kn_node){KN_NODE_STORE, .args = {add_element(d, 1, loop, 4), values, is_aligned}});
    kn_ref are_zero = add_binary(d, KN_OP_EQUAL, values, zeros);
    add_node(d, (kn_node){KN_NODE_LEAVE,
                          .args = {add_node(d, (kn_node){KN_NODE_ANY, KERNA_BOOL, 1, .args = {are_zero}})}});
    end_loop(d, loop);
    for (int skip = 0; skip < 2; skip++) {
        _Alignas(64) int32_t in[COUNT], out[COUNT + 1] = {0};
        for (int i = 0; i < COUNT; i++) in[i] = i - (2 * LANES + 5);
        if (!ran(d, _i, (launch){(void *[]){in, out + skip}, .end = COUNT})) return;
        for (int i = 0; i < COUNT; i++) ck_assert_int_eq(out[skip + i], i < 3 * LANES ? in[i] : 0);
    }
}

/* Stores a sum by VNNI, and the same sum by plain operations. */
static draft *sums_of_part_products(kn_op op, int lanes) {
    draft *d = new_draft();
    kn_ref values[3];
    for (int i = 0; i < 3; i++) {
        kn_ref pinned = add_node(d, (kn_node){KN_NODE_PINNED, .lanes = 1, .args = {add_buffer(d, i)}});
        values[i] = add_load(d, KERNA_INT32, lanes, pinned);
    }
    kn_ref fused =
        add_node(d, (kn_node){KN_NODE_VNNI, KERNA_INT32, lanes, op, {values[0], values[1], values[2]}});
    add_store(d, add_buffer(d, 3), fused);
    add_store(d, add_buffer(d, 4),
              add_binary(d, KN_OP_ADD, add_binary(d, op, values[0], values[1]), values[2]));
    return d;
}

static void try_vnni(kn_target target, kn_op op, int lanes) {
    int32_t in[3][KN_MAX_LANES], fused[KN_MAX_LANES] = {0}, plain[KN_MAX_LANES] = {0};
    fill_bytes((unsigned char *)in, sizeof in, (uint64_t)lanes);
    const draft *d = sums_of_part_products(op, lanes);
    if (!kn_cpu_has_vnni(target)) {
        kn_image image;
        ck_assert_int_eq(kn_compile(&d->code, target, &image), KERNA_OK);
        free(image.bytes);
        return;
    }
    ck_assert(ran(d, target, (launch){(void *[]){in[0], in[1], in[2], fused, plain}}));
    ck_assert_mem_eq(fused, plain, sizeof fused);
}

START_TEST(vnni) {
    for (int lanes = KN_VNNI_LANES; lanes <= KN_MAX_LANES; lanes *= 2) {
        try_vnni(_i, KN_OP_PAIR_PRODUCT, lanes);
        try_vnni(_i, KN_OP_QUAD_PRODUCT, lanes);
    }
}

START_TEST(memory_accesses) {
    for (size_t w = 0; w < KN_COUNT(widths); w++)
        for (int lanes = 1; lanes <= KN_MAX_LANES; lanes *= 2) try_strides(_i, widths[w], lanes);
}

/* out = a * b + b in float32. */
static draft *multiply_and_add(void) {
    enum { LANES = 16 };
    draft *d = new_draft();
    kn_ref loop = begin_task_loop(d, LANES),
           a = add_load(d, KERNA_FLOAT32, LANES, add_element(d, 0, loop, 4));
    kn_ref b = add_load(d, KERNA_FLOAT32, LANES, add_element(d, 1, loop, 4));
    kn_ref result = add_binary(d, KN_OP_ADD, add_binary(d, KN_OP_MULTIPLY, a, b), b);
    add_store(d, add_element(d, 2, loop, 4), result);
    d->nodes[loop].name = "row\n\"; ret";
    d->nodes[a].name = "weights";
    return d;
}

static char *text_of(const kn_code *codes, size_t count, kn_target target, kerna_stage stage) {
    char *text;
    ck_assert_msg(kn_compile_text(codes, count, target, stage, &text) == KERNA_OK, "%s", kerna_last_error());
    return text;
}

START_TEST(texts) {
    kn_code codes[] = {multiply_and_add()->code, multiply_and_add()->code};
    codes[1].name = "second";
    for (kerna_stage stage = KERNA_STAGE_IR; stage <= KERNA_STAGE_OPT; stage++) {
        char *text = text_of(codes, 2, _i, stage);
        ck_assert(strstr(text, "define i32 @kernel(") && strstr(text, "define i32 @second("));
        ck_assert(strstr(text, "%weights = load <16 x float>") && strstr(text, "\nrow____ret.loop:"));
        ck_assert_msg(!strstr(text, "%0"), "a value has no name");
        free(text);
    }
    char *assembly = text_of(codes, 2, _i, KERNA_STAGE_ASM);
    ck_assert(strstr(assembly, "\nsecond:"));
    ck_assert_msg(!strstr(assembly, "fmadd") && !strstr(assembly, "fmla"), "arithmetic was contracted");
    if (_i == KN_X86_64_V4) ck_assert(strstr(assembly, "%zmm"));
    free(assembly);
    free(text_of(NULL, 0, _i, KERNA_STAGE_ASM));
}

static void expect_refusal(const draft *d, const char *cause) {
    kn_image image;
    ck_assert_int_eq(kn_compile(&d->code, KN_X86_64_V3, &image), KERNA_ERROR_COMPILE);
    ck_assert_msg(strstr(kerna_last_error(), cause), "%s", kerna_last_error());
    ck_assert_ptr_null(image.bytes);
}

START_TEST(malformed_kernels) {
    draft *d = new_draft();
    add_binary(d, KN_OP_ADD, add_index(d, 1), add_constant(d, KERNA_INT64, 4, 1));
    expect_refusal(d, "node 3: a dtype or a lane count does not fit");

    d = new_draft();
    add_binary(d, KN_OP_EXP, add_index(d, 1), 0);
    expect_refusal(d, "does not take this dtype");

    d = new_draft();
    kn_ref loop = begin_task_loop(d, 1), inside = add_parameter(d, 0);
    end_loop(d, loop);
    add_store(d, add_buffer(d, 0), inside);
    expect_refusal(d, "out of scope");

    d = new_draft();
    add_node(d,
             (kn_node){KN_NODE_SHUFFLE, KERNA_INT64, 1, .args = {add_index(d, 1)}, .table = (uint8_t[]){1}});
    expect_refusal(d, "a lane that is not there");
}

typedef struct compilation {
    const kn_code *code;
    kn_image images[KN_TARGET_COUNT];
} compilation;

static void *compile_for_each_target(void *argument) {
    compilation *work = argument;
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++)
        kn_compile(work->code, target, &work->images[target]);
    return NULL;
}

START_TEST(threads_get_the_same_images) {
    enum { THREADS = 12 };
    pthread_t threads[THREADS];
    compilation results[THREADS];
    const kn_code *code = &multiply_and_add()->code;
    for (int i = 0; i < THREADS; i++) {
        results[i].code = code;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, compile_for_each_target, &results[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = THREADS - 1; i >= 0; i--)
        for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
            const kn_image *first = &results[0].images[target], *image = &results[i].images[target];
            ck_assert(image->size > 0 && image->size == first->size);
            ck_assert_mem_eq(image->bytes, first->bytes, first->size);
            free(image->bytes);
        }
}

START_TEST(an_entry_outside_the_image_is_refused) {
    kn_loaded loaded;
    ck_assert_int_eq(kn_image_load(&(kn_image){(char[4]){0}, 4, 4}, &loaded), KERNA_ERROR_COMPILE);
    ck_assert_ptr_null(loaded.pages);
    kn_image_unload(&loaded);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("nodes");
    TCase *cases = tcase_create("nodes");
    tcase_add_loop_test(cases, scalars_and_scratch, 0, KN_TARGET_COUNT);
    tcase_add_loop_test(cases, loops_and_accumulators, 0, KN_TARGET_COUNT);
    tcase_add_loop_test(cases, bool_accumulators, 0, KN_TARGET_COUNT);
    tcase_add_loop_test(cases, shuffles, 0, KN_TARGET_COUNT);
    tcase_add_loop_test(cases, memory_accesses, 0, KN_TARGET_COUNT);
    tcase_add_loop_test(cases, streams, 0, KN_TARGET_COUNT);
    tcase_add_loop_test(cases, a_loop_that_leaves_early, 0, KN_TARGET_COUNT);
    tcase_add_loop_test(cases, vnni, KN_X86_64_V3, KN_X86_64_V4 + 1);
    tcase_add_loop_test(cases, texts, 0, KN_TARGET_COUNT);
    tcase_add_test(cases, malformed_kernels);
    tcase_add_test(cases, threads_get_the_same_images);
    tcase_add_test(cases, an_entry_outside_the_image_is_refused);
    suite_add_tcase(suite, cases);
    return suite;
}
