/* The builder, the value ranges of what it builds, and the printer. */
#include "ir/print.h"
#include "ir/value_range.h"
#include "ir/view.h"
#include "rewrite/fold.h"
#include "support/suite.h"

static kn_arena arena, scratch;
static kn_builder builder;

static void set_up(void) {
    builder = (kn_builder){&arena, &scratch};
}

static void tear_down(void) {
    kn_arena_free(&arena);
    kn_arena_free(&scratch);
}

static const kn_tensor *input(size_t index, int64_t rows, int64_t columns, const char *name) {
    kerna_array array = {
        .rank = 2, .shape = (int64_t[]){rows, columns}, .strides = (int64_t[]){4 * columns, 4}};
    return kn_tensor_input(&builder, index, &array, KERNA_FLOAT32, name);
}

static const kn_tensor *rows_of(const kn_tensor *x, int64_t start, int64_t step, int64_t count) {
    kn_view view = kn_view_start(&builder, x);
    view.map.subscripts[0].start = start;
    kn_view_add_axis(&view, count, 0, step);
    kn_view_keep_axis(&view, 1);
    return kn_view_finish(&view);
}

/* All but the first of them are found in the table, which grows many times. */
START_TEST(equal_tensors_are_one_and_others_are_not) {
    enum { COUNT = 3000 };
    const kn_tensor *x = input(0, COUNT, 2, NULL), **made = KN_NEW(&arena, const kn_tensor *, COUNT);
    for (int i = 0; i < COUNT; i++) {
        size_t before = builder.tensors.count;
        made[i] = kn_tensor_binary(&builder, KN_OP_ADD, rows_of(x, i, 1, 1),
                                   kn_tensor_scalar(&builder, KERNA_FLOAT32, i, KN_FROM_TEXT));
        ck_assert_uint_eq(builder.tensors.count, before + 3);
    }
    for (int i = 0; i < COUNT; i++)
        ck_assert_ptr_eq(made[i],
                         kn_tensor_binary(&builder, KN_OP_ADD, rows_of(x, i, 1, 1),
                                          kn_tensor_scalar(&builder, KERNA_FLOAT32, i, KN_FROM_TEXT)));
}

START_TEST(only_scalars_of_one_lasting_origin_are_shared) {
    const kn_tensor *literal = kn_tensor_scalar(&builder, KERNA_INT64, 3, KN_FROM_TEXT);
    ck_assert_ptr_ne(literal, kn_tensor_integer(&builder, KERNA_INT64, 3));
    const kn_tensor *given = kn_tensor_scalar(&builder, KERNA_INT64, 3, KN_FROM_INPUTS);
    ck_assert_ptr_ne(given, kn_tensor_scalar(&builder, KERNA_INT64, 3, KN_FROM_INPUTS));
    ck_assert_uint_eq(builder.slots.count, 4);
}

START_TEST(views_of_views_are_one_view) {
    const kn_tensor *x = input(0, 20, 2, NULL);
    ck_assert_ptr_eq(rows_of(rows_of(x, 2, 1, 18), 1, 3, 4), rows_of(x, 3, 3, 4));
    ck_assert_ptr_eq(rows_of(rows_of(x, 19, -1, 20), 19, -1, 20), x);
}

/* A tensor of two arguments takes 64 bytes, and its place in the list 8. An arena may be half unused. */
START_TEST(a_long_chain_takes_little_memory) {
    enum { STEPS = 200000, MOST_BYTES = 2 * (64 + 8) };
    const kn_tensor *x = input(0, 5, 7, NULL), *y = input(1, 5, 7, NULL);
    kn_builder_reserve(&builder, STEPS + 2);
    for (int i = 0; i < STEPS; i++) x = kn_tensor_binary(&builder, KN_OP_ADD, x, y);
    ck_assert_uint_eq(builder.tensors.count, STEPS + 2);
    ck_assert_uint_lt(arena.bytes + scratch.bytes, (size_t)STEPS * MOST_BYTES);
}

/* A tensor of rank 0 whose value range is made up, and a value within that. */
typedef struct operand {
    kn_value_range range;
    kn_number value;
} operand;

static kn_integer random_integer(uint64_t *seed, kerna_dtype dtype) {
    uint64_t bits = test_random(seed);
    return kn_wrap_integer(test_random(seed) % 4 ? (kn_integer)(bits % 30) - 8 : bits, dtype);
}

static operand random_operand(uint64_t *seed, kerna_dtype dtype) {
    kn_integer a = random_integer(seed, dtype), b = random_integer(seed, dtype),
               c = random_integer(seed, dtype);
    return (operand){{KN_MIN(a, KN_MIN(b, c)), KN_MAX(a, KN_MAX(b, c))}, {a}};
}

/* What a kernel gives. Returns false if the host cannot tell. */
static bool evaluate(const kn_tensor *map, kn_number a, kn_number b, kn_number *result) {
    if (map->op == KN_OP_INDEX) {
        kn_integer wrapped = a.integer < 0 ? a.integer + b.integer : a.integer;
        result->integer = wrapped >= 0 && wrapped < b.integer ? wrapped : 0;
        return true;
    }
    if (map->op == KN_OP_BOUND) {
        *result = (uint64_t)a.integer < (uint64_t)b.integer ? a : b;
        return true;
    }
    return kn_evaluate_map(KN_X86_64_V2, map, (kn_number[]){a, b}, result);
}

START_TEST(values_lie_within_their_ranges) {
    static const kn_op ops[] = {KN_OP_CAST,    KN_OP_ADD,     KN_OP_SUBTRACT,  KN_OP_MULTIPLY,
                                KN_OP_MINIMUM, KN_OP_MAXIMUM, KN_OP_REMAINDER, KN_OP_FLOOR_DIVIDE,
                                KN_OP_BOUND,   KN_OP_INDEX};
    static const kerna_dtype dtypes[] = {KERNA_INT8, KERNA_UINT8, KERNA_INT32, KERNA_INT64, KERNA_UINT64};
    int narrowed[KN_COUNT(ops)] = {0};
    for (uint64_t round = 0, seed = 1; round < 20000; round++) {
        builder = (kn_builder){&arena, &scratch};
        kn_op op = ops[round % KN_COUNT(ops)];
        kerna_dtype from = dtypes[test_random(&seed) % KN_COUNT(dtypes)];
        kerna_dtype to = op == KN_OP_CAST ? dtypes[test_random(&seed) % KN_COUNT(dtypes)] : from;
        const kn_tensor *args[2];
        for (int i = 0; i < 2; i++) args[i] = kn_tensor_scalar(&builder, from, 0, KN_FROM_INPUTS);
        const kn_tensor *map = kn_tensor_map(&builder, op, to, args);
        operand a = random_operand(&seed, from), b = random_operand(&seed, from);
        kn_lowered lowered = kn_builder_program(&builder, &map, 1);
        kn_value_range range = kn_find_value_range(&lowered, (kn_value_range[]){a.range, b.range}, map);
        kn_number result;
        if (!evaluate(map, a.value, b.value, &result)) continue;
        ck_assert_msg(range.lowest <= result.integer && result.integer <= range.highest, "%s",
                      kn_ops[op].name);
        narrowed[round % KN_COUNT(ops)] += range.highest < kn_highest(to);
    }
    for (size_t i = 0; i < KN_COUNT(ops); i++) ck_assert_int_gt(narrowed[i], 100);
}

START_TEST(the_printer_shows_what_the_outputs_need) {
    const kn_tensor *x = input(0, 4, 3, "x"), *unused = kn_tensor_unary(&builder, KN_OP_EXP, x);
    const kn_tensor *parts[] = {rows_of(x, 3, -2, 2), x};
    const kn_tensor *joined = kn_tensor_join(&builder, parts, 2, 0);
    const kn_tensor *half = kn_tensor_number(&builder, KERNA_FLOAT32, kn_real(0.5));
    const kn_tensor *scaled = kn_tensor_binary(&builder, KN_OP_MULTIPLY, joined, half);
    const kn_tensor *sums = kn_tensor_reduce(&builder, KN_REDUCE_SUM, KERNA_FLOAT32, scaled, kn_axis_bit(1));
    const kn_tensor *outputs[] = {kn_tensor_squeeze(&builder, sums, kn_axis_bit(1)), x};
    kn_lowered lowered = kn_builder_program(&builder, outputs, 2);
    kn_text text = {0};
    kn_print_tensors(&arena, &text, &lowered);
    ck_assert_uint_eq(unused->id, 1);
    ck_assert_str_eq(text.items, "t0: float32[4, 3] = input 0  # x\n"
                                 "t2: float32[2, 3] = t0[3 - 2*i0, i1]\n"
                                 "t3: float32[6, 3] = join(t2 at [i0, i1], t0 at [2 + i0, i1])\n"
                                 "t4: float32[] = 0.5\n"
                                 "t5: float32[6, 3] = multiply(t3, t4)\n"
                                 "t6: float32[6, 1] = sum(t5) along i1\n"
                                 "t7: float32[6] = t6[i0, 0]\n"
                                 "return t7, t0\n");
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("tensors");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, equal_tensors_are_one_and_others_are_not);
    tcase_add_test(tests, only_scalars_of_one_lasting_origin_are_shared);
    tcase_add_test(tests, views_of_views_are_one_view);
    tcase_add_test(tests, a_long_chain_takes_little_memory);
    tcase_add_test(tests, values_lie_within_their_ranges);
    tcase_add_test(tests, the_printer_shows_what_the_outputs_need);
    return test_suite_of("tensors", tests);
}
