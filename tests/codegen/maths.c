/* Measures each maths function's error over its domain, against long double, and logs the worst. */
#include "codegen/evaluate.h"
#include "runtime/machine.h"
#include "tests/codegen/kernels.h"
#include "tests/codegen/reference.h"

#include <math.h>
#include <stdio.h>

enum { COUNT = 1 << 16 };

static uint64_t inputs[2][COUNT], outputs[COUNT];
static long double wanted[COUNT];

static long double uniform(uint64_t *state, long double reach) {
    return ldexpl((int64_t)test_random(state), -63) * reach;
}

static uint64_t nudged(kerna_dtype dtype, long double value, uint64_t *state) {
    int64_t reach = (int64_t)1 << test_random_between(state, 0, 5 * kn_size(dtype));
    return encode(dtype, value) + test_random_between(state, -reach, reach);
}

/* Any bits; every scale at which the functions bend; and the points where they switch methods, overflow or
 * cross zero. */
static uint64_t sample(kerna_dtype dtype, uint64_t *state) {
    static const double landmarks[] = {0.5,
                                       0.75,
                                       1,
                                       1.5,
                                       4,
                                       20,
                                       87.336,
                                       88.7228391,
                                       89.4159863,
                                       103.97,
                                       708.39,
                                       709.782712893384,
                                       710.475860073944,
                                       745.13,
                                       1e5,
                                       0x1p40,
                                       0x1p60,
                                       128,
                                       150,
                                       1024,
                                       1075};
    long double sign = test_random(state) % 2 ? 1 : -1;
    switch (test_random(state) % 8) {
    case 0: return test_random(state);
    case 1: return encode(dtype, uniform(state, ldexpl(1, (int)test_random_between(state, -60, 64))));
    case 2: return nudged(dtype, sign * landmarks[test_random(state) % KN_COUNT(landmarks)], state);
    case 3:
        return encode(dtype,
                      rintl(uniform(state, ldexpl(1, (int)test_random_between(state, 1, 42)))) * M_PI_2l);
    case 4: return encode(dtype, uniform(state, ldexpl(1, (int)test_random_between(state, 3, 11))));
    default: return encode(dtype, uniform(state, ldexpl(1, (int)test_random_between(state, -1, 2))));
    }
}

/* Often a partner that makes the result hard: a power near overflow, or a sum of exponentials near 1. */
static uint64_t sample_partner(kn_op op, kerna_dtype dtype, long double a, uint64_t *state) {
    if (test_random(state) % 4 != 0) return sample(dtype, state);
    if (op == KN_OP_POWER)
        return encode(dtype, rintl(uniform(state, dtype == KERNA_FLOAT32 ? 160 : 1100) / log2l(fabsl(a))));
    if (op == KN_OP_LOGADDEXP && a < 0)
        return encode(dtype, logl(-expm1l(a)) *
                                 (1 + uniform(state, ldexpl(1, -(int)test_random_between(state, 1, 44)))));
    return encode(dtype, a * uniform(state, 2));
}

static void fill(kn_op op, kerna_dtype dtype, uint64_t seed) {
    for (size_t i = 0; i < COUNT; i++) {
        set_bits(inputs[0], dtype, i, sample(dtype, &seed));
        long double a = decode(dtype, get_bits(inputs[0], dtype, i));
        set_bits(inputs[1], dtype, i, sample_partner(op, dtype, a, &seed));
        wanted[i] = maths_reference(op, a, decode(dtype, get_bits(inputs[1], dtype, i)));
    }
}

static void compute(kn_op op, kerna_dtype dtype, kn_target target, int lanes) {
    draft *d = new_draft();
    kn_ref loop = begin_task_loop(d, lanes), operands[2] = {0};
    for (int k = 0; k < kn_ops[op].arity; k++)
        operands[k] = add_load(d, dtype, lanes, add_element(d, k, loop, kn_size(dtype)));
    kn_ref result = add_binary(d, op, operands[0], operands[1]);
    add_store(d, add_element(d, 2, loop, kn_size(dtype)), result);
    void *buffers[] = {inputs[0], inputs[1], outputs};
    ck_assert_int_eq(run_draft(d, target, (launch){buffers, .end = COUNT}), KN_FAULT_NONE);
}

/* The library computes plain numbers without a kernel, and must get the bits in `outputs`. */
static void compare_with_host(kn_op op, kerna_dtype dtype, kn_target target) {
    for (size_t i = 0; i < COUNT; i++) {
        double a = (double)decode(dtype, get_bits(inputs[0], dtype, i));
        double b = (double)decode(dtype, get_bits(inputs[1], dtype, i));
        double host = kn_evaluate_maths(target, op, dtype, a, b);
        uint64_t kernel = get_bits(outputs, dtype, i);
        if (encode(dtype, host) != kernel && !(isnan(host) && isnan(decode(dtype, kernel))))
            ck_abort_msg("%s of %a and %a in %s is %a on the host and %La on %s", kn_ops[op].name, a, b,
                         kn_dtypes[dtype].name, host, decode(dtype, kernel), kn_target_name(target));
    }
}

static void measure(kn_op op, kerna_dtype dtype, kn_target target) {
    compute(op, dtype, target, kn_machine_of(target)->vector_bytes / kn_size(dtype));
    double worst = 0;
    size_t at = 0;
    for (size_t i = 0; i < COUNT; i++) {
        double error = error_in_ulps(dtype, get_bits(outputs, dtype, i), wanted[i]);
        if (error > worst) worst = error, at = i;
    }
    char report[200];
    snprintf(report, sizeof report, "%-9s %s %s: %.2f ULP at %La, %La", kn_ops[op].name,
             kn_dtypes[dtype].name, kn_target_name(target), worst,
             decode(dtype, get_bits(inputs[0], dtype, at)), decode(dtype, get_bits(inputs[1], dtype, at)));
    puts(report);
    ck_assert_msg(worst <= 3.5, "%s", report);
    compare_with_host(op, dtype, target);
}

START_TEST(accuracy) {
    kn_op op = _i;
    for (kerna_dtype dtype = KERNA_FLOAT32; dtype <= KERNA_FLOAT64; dtype++) {
        fill(op, dtype, op);
        for (kn_target target = 0; target < KN_TARGET_COUNT; target++)
            if (kn_cpu_runs(target)) measure(op, dtype, target);
    }
    fflush(stdout);
}

/* Within 3.5 ULP is not enough for these: people test them for equality. */
START_TEST(exact_points) {
    static const struct {
        kn_op op;
        double x, y;
    } points[] = {{KN_OP_EXP, 0, 1},
                  {KN_OP_COS, 0, 1},
                  {KN_OP_COS, M_PI, -1},
                  {KN_OP_SIN, M_PI_2, 1},
                  {KN_OP_COSH, 0, 1},
                  {KN_OP_TANH, INFINITY, 1},
                  {KN_OP_ERF, -INFINITY, -1},
                  {KN_OP_SIGMOID, 0, 0.5},
                  {KN_OP_SIGMOID, INFINITY, 1},
                  {KN_OP_EXPM1, -INFINITY, -1},
                  {KN_OP_EXP2, 10, 1024},
                  {KN_OP_LOG2, 1024, 10},
                  {KN_OP_LOG10, 1000, 3},
                  {KN_OP_ARCSIN, 1, M_PI_2},
                  {KN_OP_ARCCOS, -1, M_PI},
                  {KN_OP_ARCTAN, 1, M_PI_4},
                  {KN_OP_LOG, 2, M_LN2},
                  {KN_OP_LOG, 10, M_LN10},
                  {KN_OP_LOG1P, 1, M_LN2},
                  {KN_OP_ARCTAN, INFINITY, M_PI_2}};
    kerna_dtype dtype = _i;
    for (size_t i = 0; i < KN_COUNT(points); i++)
        for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
            if (!kn_cpu_runs(target)) continue;
            set_bits(inputs[0], dtype, 0, encode(dtype, points[i].x));
            compute(points[i].op, dtype, target, 1);
            ck_assert_msg(get_bits(outputs, dtype, 0) == encode(dtype, points[i].y), "%s(%g) is %La on %s",
                          kn_ops[points[i].op].name, points[i].x, decode(dtype, get_bits(outputs, dtype, 0)),
                          kn_target_name(target));
        }
}

Suite *test_suite(void) {
    Suite *suite = suite_create("maths");
    TCase *cases = tcase_create("maths");
    for (kn_op op = 0; op < KN_OP_COUNT; op++)
        if (is_maths(op)) tcase_add_loop_test(cases, accuracy, op, op + 1);
    tcase_add_loop_test(cases, exact_points, KERNA_FLOAT32, KERNA_FLOAT64 + 1);
    suite_add_tcase(suite, cases);
    return suite;
}
