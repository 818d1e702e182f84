/* Walks the op table, to show that the host folds constants to what kernels give for them. */
#include "ir/builder.h"
#include "rewrite/fold.h"
#include "tests/codegen/reference.h"
#include "tests/support/suite.h"

#include <inttypes.h>
#include <math.h>

enum { PAIRS = EDGE_VALUES * EDGE_VALUES, COUNT = PAIRS + 2000 };

static bool is_right(kn_op op, kerna_dtype from, kerna_dtype to, const uint64_t operands[3], kn_number got) {
    uint64_t bits;
    if (!kn_number_encode(got, to, &bits)) return false;
    if (kn_is_float(from) && is_maths(op)) {
        long double wanted = maths_reference(op, decode(from, operands[0]), decode(from, operands[1]));
        return error_in_ulps(to, bits, wanted) <= 3.5;
    }
    uint64_t wanted = exact_reference(op, from, to, operands);
    if (op == KN_OP_MINIMUM || op == KN_OP_MAXIMUM) /* a zero of either sign */
        if (decode(to, bits) == decode(to, wanted)) return true;
    return bits == wanted || (isnan(decode(to, bits)) && isnan(decode(to, wanted)));
}

/* Tries every pair of edge values, and then random ones. Returns how many the host could fold. */
static int check_folds(kn_op op, kerna_dtype from, kerna_dtype to) {
    kn_arena arena = {0};
    kn_builder builder = {&arena, &arena};
    const kn_tensor *args[3];
    for (int k = 0; k < 3; k++)
        args[k] =
            kn_tensor_scalar(&builder, op == KN_OP_WHERE && k == 0 ? KERNA_BOOL : from, 0, KN_FROM_INPUTS);
    const kn_tensor *map = kn_tensor_map(&builder, op, to, args);
    int folded = 0;
    for (uint64_t i = 0, seed = 1; i < COUNT; i++) {
        uint64_t bits[3];
        kn_number operands[3], got;
        for (int k = 0; k < 3; k++) {
            kerna_dtype dtype = args[k]->dtype;
            bits[k] =
                i < PAIRS ? edge_value(dtype, k == 1 ? i / EDGE_VALUES : i + k) : random_value(dtype, &seed);
            if (dtype == KERNA_BOOL) bits[k] %= 2;
            operands[k] = kn_number_decode(bits[k], dtype);
        }
        if (!kn_evaluate_map(KN_X86_64_V2, map, operands, &got)) continue;
        ck_assert_msg(is_right(op, from, to, bits, got),
                      "%s from %s to %s of %#" PRIx64 " and %#" PRIx64 " folds wrongly: see rewrite/fold.c",
                      kn_ops[op].name, kn_dtypes[from].name, kn_dtypes[to].name, bits[0], bits[1]);
        folded++;
    }
    kn_arena_free(&arena);
    return folded;
}

START_TEST(conversions) {
    for (kerna_dtype to = KERNA_BOOL; to <= KERNA_FLOAT64; to++)
        if (!kn_is_half(_i) && !kn_is_half(to)) ck_assert_int_eq(check_folds(KN_OP_CAST, _i, to), COUNT);
}

START_TEST(operations) {
    kn_op op = _i;
    for (kerna_dtype dtype = KERNA_BOOL; dtype <= KERNA_FLOAT64; dtype++) {
        if (kn_is_half(dtype) || !kn_op_takes(op, kn_dtypes[dtype].kind)) continue;
        int folded = check_folds(op, dtype, kn_ops[op].flags & KN_GIVES_BOOL ? KERNA_BOOL : dtype);
        ck_assert_msg((folded == 0) == ((kn_ops[op].flags & KN_UNFOLDED) != 0),
                      "rewrite/fold.c must compute %s of %s, unless its row says KN_UNFOLDED",
                      kn_ops[op].name, kn_dtypes[dtype].name);
    }
}

Suite *test_suite(void) {
    Suite *suite = suite_create("folding");
    TCase *cases = tcase_create("folding");
    tcase_add_loop_test(cases, conversions, KERNA_BOOL, KN_DTYPE_COUNT);
    tcase_add_loop_test(cases, operations, KN_OP_CAST + 1, KN_OP_COUNT);
    suite_add_tcase(suite, cases);
    return suite;
}
