#include "numpy/functions.h"
#include "run.h"

#define TYPE KERNA_ERROR_TYPE
#define VALUE KERNA_ERROR_VALUE
#define INDEX KERNA_ERROR_INDEX
#define TOO_BIG KERNA_ERROR_OVERFLOW
#define REFUSED KERNA_ERROR_UNSUPPORTED

static const test_case elementwise[] = {
    {"a + b, a + c, a + d",
     {"uint8[] 200", "int8[] 100", "float16[] 1", "uint64[] 1"},
     "int16[] 300; float16[] 201; uint64[] 201"},
    {"a + b, a + c, c + d",
     {"int64[] 1", "uint64[] 1", "float16[] 1", "bfloat16[] 1"},
     "float64[] 2; float64[] 2; float32[] 2"},
    {"a + b, a + c, a * 0.1",
     {"bfloat16[] 1", "int8[] 1", "int16[] 1"},
     "bfloat16[] 2; float32[] 2; bfloat16[] 0.1000977"},
    {"a + 1, a + 1.5, a / sqrt(4), a + float64(1)",
     {"float32[] 1"},
     "float32[] 2; float32[] 2.5; float32[] 0.5; float64[] 2"},
    {"a + 100, a + 0.5, a / 300, sqrt(a)",
     {"int8[] 100"},
     "int8[] -56; float64[] 100.5; float64[] 0.33333333333333; float16[] 10"},
    {"a + a, a * a, a + 1, a // a, a ** 2",
     {"bool[] 1"},
     "bool[] 1; bool[] 1; int64[] 2; int8[] 1; int8[] 1"},
    {"a + 1 + 1, a * 1e5", {"float16[] 2048"}, "float16[] 2048; float16[] inf"},
    {"hypot(a, b)", {"int8[] 3", "uint8[] 4"}, "float16[] 5"},
    {"a // 2, a % 2, fmod(a, 2), a >> 1", {"int32[] -7"}, "int32[] -4; int32[] 1; int32[] -1; int32[] -4"},
    {"a ** 0, a ** 5, a ** 65", {"int8[2] 3 -1"}, "int8[2] 1 1; int8[2] -13 -1; int8[2] 3 -1"},
    {"a ** 0.5, a ** -1, a ** 3",
     {"float32[2] -inf 4"},
     "float32[2] nan 2; float32[2] -0 0.25; float32[2] -inf 64"},
    {"a < 300, a == -1, -1 >= a, a != 256", {"uint8[] 255"}, "bool[] 1; bool[] 0; bool[] 0; bool[] 1"},
    {"a < b, a == b, a > b",
     {"int64[2] -1 9007199254740993", "uint64[2] 18446744073709551615 9007199254740992"},
     "bool[2] 1 0; bool[2] 0 0; bool[2] 0 1"},
    {"sign(a), signbit(a)", {"float32[4] -0 -2 inf nan"}, "float32[4] 0 -1 1 nan; bool[4] 1 1 0 0"},
    {"isnan(a), isinf(a), isfinite(a)",
     {"float64[3] 1 -inf nan"},
     "bool[3] 0 0 1; bool[3] 0 1 0; bool[3] 1 0 0"},
    {"reciprocal(a), floor(a), rint(a)",
     {"int8[3] -1 0 2"},
     "int8[3] -1 0 0; int8[3] -1 0 2; float16[3] -1 0 2"},
    {"clip(a, -5, 300), a.clip(max=9), clip(a, 20, 10)",
     {"uint8[2] 0 255"},
     "uint8[2] 0 255; uint8[2] 0 9; uint8[2] 10 10"},
    {"where(a, 1, 0.5), where(a > 0, a, 7)", {"int8[2]"}, "float64[2] 0.5 1; int8[2] 7 1"},
    {"logical_xor(a, 2), logical_not(a)", {"float32[2] 0 nan"}, "bool[2] 1 0; bool[2] 1 0"},
    {"round(a), round(a, 1), round(b, -1)",
     {"float64[2] 2.5 0.26", "int8[2] 15 25"},
     "float64[2] 2 0; float64[2] 2.5 0.3; int8[2] 20 20"},
    {"nan_to_num(a), nan_to_num(a, nan=1, neginf=2)",
     {"float32[2] nan -inf"},
     "float32[2] 0 -3.402823e+38; float32[2] 1 2"},
    {"degrees(a), radians(180)", {"float64[] 1"}, "float64[] 57.295779513082; float64[] 3.1415926535898"},
    {"astype(a, uint16), int32(2.9), b.astype(a.dtype)",
     {"float32[2] 68469.13 -3", "1"},
     "uint16[2] 65535 0; int32[] 2; float32[] 1"},
    {"True + True, 2 ** 64 - 1, 1 / 0, 1 // 0, int(7 / 2)",
     {0},
     "int64[] 2; uint64[] 18446744073709551615; float64[] inf; int64[] 0; int64[] 3"},
    {"-7.5 // 2, -7.5 % 2, 2 ** 100 >> 98, logaddexp(inf, inf)",
     {0},
     "float64[] -4; float64[] 0.5; int64[] 4; float64[] inf"},
    {"a + 300", {"uint8[1]"}, "line 1, column 3: the integer 300 is out of range for uint8", TOO_BIG},
    {"clip(a, 300, 400)", {"uint8[1]"}, "300 is out of range for uint8", TOO_BIG},
    {"10 ** 40", {0}, "128 bits", TOO_BIG},
    {"a ** -1", {"int32[1]"}, "negative integer power", VALUE},
    {"y = 1\ny = a * b",
     {"int8[2,3]", "int8[4]"},
     "line 2, column 7: in multiply, the shapes (2, 3) and (4,) do not",
     VALUE},
    {"-a", {"bool[1]"}, "negative does not take bool", TYPE},
    {"a & 1", {"float32[1]"}, "bitwise_and does not take float32 and int", TYPE},
    {"a << b", {"int8[1]", "uint64[1]"}, "no integer dtype holds both", TYPE},
    {"a * [1, 2]", {"int8[2]"}, "not a list; pass an array as an input", TYPE},
    {"a.astype(3)", {"int8[2]"}, "needs a dtype", TYPE},
    {"a.shape", {"int8[2]"}, "must be an array or a number, not a tuple", TYPE},
};

static const test_case reductions[] = {
    {"cumsum(a, 0), a.cumprod(), maximum.accumulate(a, 1)",
     {"int8[2,2] 2 1 3 4"},
     "int64[2,2] 2 1 5 5; int64[4] 2 2 6 24; int8[2,2] 2 2 3 4"},
    {"sum(a), sum(a, 0), a.sum(-1, keepdims=True)",
     {"uint8[2,3]"},
     "uint64[] 15; uint64[3] 3 5 7; uint64[2,1] 3 12"},
    {"sum(a, (0, 2)), sum(a[0], ())", {"int8[2,2,2]"}, "int64[2] 10 18; int64[2,2] 0 1 2 3"},
    {"sum(a, dtype=int8), prod(a), sum(a, dtype=bool)",
     {"int8[2] 100 100"},
     "int8[] -56; int64[] 10000; bool[] 1"},
    {"sum(a), mean(a)", {"float16[3] 2048 1 1"}, "float16[] 2050; float16[] 683.5"},
    {"max(a), argmax(a), nanmax(a)", {"float32[4] 2 3 nan nan"}, "float32[] nan; int64[] 2; float32[] 3"},
    {"min(a), argmax(a), any(a), all(a), count_nonzero(a)",
     {"bool[3] 0 1 1"},
     "bool[] 0; int64[] 1; bool[] 1; bool[] 0; int64[] 2"},
    {"argmin(a.T), argmin(a[0, 0])", {"int8[2,2] 1 0 0 0"}, "int64[] 1; int64[] 0"},
    {"mean(a), var(a), std(a, ddof=1), var(a, correction=4)",
     {"int8[3]"},
     "float64[] 1; float64[] 0.66666666666667; float64[] 1; float64[] inf"},
    {"var(a), var(b, axis=0)",
     {"float64[3] 1e9 1000000001 1000000002", "float32[2,2] 0.1 1e7 0.1 10000002"},
     "float64[] 0.66666666666667; float32[2] 0 1"},
    {"nansum(a, 1), nanmean(a, 1), nanmin(a, 1)",
     {"float32[2,3] 1 nan 3 nan nan nan"},
     "float32[2] 4 0; float32[2] 2 nan; float32[2] 1 nan"},
    {"nanvar(a), nanstd(a, ddof=2), nanprod(a)",
     {"float32[3] 1 nan 5"},
     "float32[] 4; float32[] nan; float32[] 5"},
    {"sum(a, 0), prod(a), all(a), var(a), max(a, axis=1)",
     {"float32[0,2]"},
     "float32[2] 0 0; float32[] 1; bool[] 1; float32[] nan; float32[0]"},
    {"linalg.norm(a), np.linalg.norm(a, 1), linalg.norm(a, -inf)",
     {"int8[2] 3 -4"},
     "float64[] 5; float64[] 7; float64[] 3"},
    {"linalg.norm(a, 'fro'), linalg.vector_norm(a, ord=0), linalg.norm(a, 3, 1)",
     {"float32[2,2] 0 2 0 0"},
     "float32[] 2; float32[] 1; float32[2] 2 0"},
    {"sum_to(a, b), sum_to(a, (3,)), sum_to(a, 1.0)",
     {"float32[1,2,3]", "int8[2,1]"},
     "float32[2,1] 3 12; float32[3] 3 5 7; float32[] 15"},
    {"a @ a.T, a @ b, b @ b, b @ a.T",
     {"int8[2,3]", "int8[3]"},
     "int8[2,2] 5 14 14 50; int8[2] 5 14; int8[] 5; int8[2] 5 14"},
    {"a @ b, b[0].T @ a[0].T", {"float32[2,1,2]", "float32[2,2,1]"}, "float32[2,1,1] 1 13; float32[1,1] 1"},
    {"a @ a.T, b.dot(b)", {"int8[1,0]", "bool[2] 1 1"}, "int8[1,1] 0; bool[] 1"},
    {"max(a, axis=0)",
     {"int8[0,2]"},
     "max has no answer along an empty axis, and its operand has shape (0, 2)",
     VALUE},
    {"sum(a, axis=-3)", {"int8[2,2]"}, "axis -3 is out of bounds for an array of rank 2", KERNA_ERROR_AXIS},
    {"sum(a, axis=(1, -1))", {"int8[2,2]"}, "axis 1 twice", VALUE},
    {"sum(a, axis=k)", {"int8[2]", "int64[] 0"}, "pass a plain (weak) number", TYPE},
    {"argmax(a, (0,))", {"int8[2]"}, "one axis or None", TYPE},
    {"linalg.norm(a, 2)", {"int8[2,2]"}, "matrix norms", REFUSED},
    {"sum_to(a, b)", {"int8[2,3]", "int8[2]"}, "(2, 3) to (2,)", VALUE},
    {"a @ a", {"int8[2,3]"}, "(2, 3) and (2, 3): their inner extents differ", VALUE},
    {"a @ 2", {"int8[2]"}, "each needs an axis", VALUE},
};

static const test_case views[] = {
    {"pad(a, 2, constant_values=9), pad(a, (4, 0), 'reflect'), pad(a, (0, 4), 'symmetric'), roll(a, 1)",
     {"int8[3] 1 2 3"},
     "int8[7] 9 9 1 2 3 9 9; int8[7] 1 2 3 2 1 2 3; int8[7] 1 2 3 3 2 1 1; int8[3] 3 1 2"},
    {"a[1], a[:, -1], a[::-1, 1:], a[..., None, 0]",
     {"int8[2,3]"},
     "int8[3] 3 4 5; int8[2] 2 5; int8[2,2] 4 5 1 2; int8[2,1] 0 3"},
    {"a[7:1:-2][::-1][1:], a[5:2], a[-99:99:2**70], a[()][2]",
     {"int8[9]"},
     "int8[2] 5 7; int8[0]; int8[1] 0; int8[] 2"},
    {"a.T, a.transpose(1, 0).ravel(), a.reshape(3, -1)[1]",
     {"int8[2,3]"},
     "int8[3,2] 0 3 1 4 2 5; int8[6] 0 3 1 4 2 5; int8[2] 2 3"},
    {"moveaxis(a, 0, -1), swapaxes(a, 0, 1), a.mT",
     {"int8[2,1,2]"},
     "int8[1,2,2] 0 2 1 3; int8[1,2,2] 0 1 2 3; int8[2,2,1] 0 1 2 3"},
    {"squeeze(a), expand_dims(a, (0, -1)), a.reshape(2, 1)",
     {"int8[1,2]"},
     "int8[2] 0 1; int8[1,1,2,1] 0 1; int8[2,1] 0 1"},
    {"broadcast_to(a, (2,) + a.shape[-1:])[::-1, 1], ascontiguousarray(a[0])",
     {"int8[2]"},
     "int8[2] 1 1; int8[1] 0"},
    {"a[0] * a.shape[-1], len(a), a.size, a.ndim",
     {"int8[2,3]"},
     "int8[3] 0 3 6; int64[] 2; int64[] 6; int64[] 2"},
    {"arange(3), arange(5, 0, -2), arange(2, 1), arange(250, 255, 9, uint8)",
     {0},
     "int64[3] 0 1 2; int64[3] 5 3 1; int64[0]; uint8[1] 250"},
    {"arange(0, 1, 0.4), arange(-1.1, 0, dtype=float32)", {0}, "float64[3] 0 0.4 0.8; float32[2] -1.1 -0.1"},
    {"a[3]", {"int8[3]"}, "index 3 is out of bounds for axis 0, of size 3", INDEX},
    {"a[0, 0]", {"int8[3]"}, "too many indices", INDEX},
    {"a[..., ...]", {"int8[3]"}, "only one ellipsis", INDEX},
    {"a[1.0]", {"int8[3]"}, "not the float 1", INDEX},
    {"a.shape[1]", {"int8[3]"}, "out of range for a tuple of length 1", INDEX},
    {"a[::0]", {"int8[3]"}, "step cannot be zero", VALUE},
    {"a[a > 0]", {"int8[3]"}, "cannot be an output", REFUSED},
    {"a[a]", {"int8[3]"}, "int8[3] 0 1 2"},
    {"a[[2, -3]]", {"int8[3] 5 6 7"}, "int8[2] 7 5"},
    {"(a * 2)[::-1][b, b[::-1]]", {"int8[3,2]", "int8[2] 1 0"}, "int8[2] 4 10"},
    {"concatenate([a, a[:1] + 9, -a], axis=0)", {"int8[2,2]"}, "int8[5,2] 0 1 2 3 9 10 0 -1 -2 -3"},
    {"a.reshape(2, -1)", {"int8[3]"}, "cannot reshape (3,) into (2, -1)", VALUE},
    {"broadcast_to(a, (-1,))", {"int8[1]"}, "cannot broadcast (1,) to (-1,)", VALUE},
    {"squeeze(a, 0)", {"int8[3]"}, "cannot squeeze axis 0 of (3,)", VALUE},
    {"transpose(a, (0,))", {"int8[1,1]"}, "all 2 axes", VALUE},
    {"len(a)", {"int8[] 1"}, "has no length", TYPE},
    {"arange(0, 1, 0)", {0}, "step of arange is zero", VALUE},
};

START_TEST(elementwise_function) {
    test_check(&elementwise[_i]);
}

START_TEST(reduction) {
    test_check(&reductions[_i]);
}

START_TEST(view) {
    test_check(&views[_i]);
}

static const char *call_text(kn_arena *arena, const kn_builtin *builtin) {
    kn_text text = {0};
    kn_print(arena, &text, "np.%s(", builtin->names[0]);
    for (int i = 0; i < builtin->required; i++) kn_print(arena, &text, "%c,", 'a' + i);
    kn_print(arena, &text, ")");
    return text.items;
}

/* Gives the outputs, or "" for an error, which must have a place. */
static const char *outcome(kn_arena *arena, const char *program, const char *const *inputs) {
    test_call call;
    kerna_status status = test_start(&call, program, inputs);
    if (status == KERNA_OK) status = test_lower(&call);
    ck_assert_msg(status == KERNA_OK || strncmp(kerna_last_error(), "line 1, ", 8) == 0, "%s", program);
    const char *text =
        kn_arena_format(arena, "%s", status ? "" : test_outputs(&call, call.lowered.scalar_values));
    test_end(&call);
    return text;
}

START_TEST(host_folding_agrees_with_arrays) {
    kn_arena arena = {0};
    for (const kn_builtin *builtin = kn_elementwise_builtins; builtin->lower; builtin++) {
        const char *program = call_text(&arena, builtin);
        ck_assert_str_eq(
            outcome(&arena, program, TEST_INPUTS("0.75", "-2.5", "3.0")),
            outcome(&arena, program, TEST_INPUTS("float64[] 0.75", "float64[] -2.5", "float64[] 3")));
        const char *integers = outcome(&arena, program, TEST_INPUTS("-7", "3", "2"));
        ck_assert_msg(integers[0], "%s", program);
        ck_assert_str_eq(integers,
                         outcome(&arena, program, TEST_INPUTS("int64[] -7", "int64[] 3", "int64[] 2")));
    }
    kn_arena_free(&arena);
}

static const char *random_call(kn_arena *arena, const kn_builtin *builtin, uint64_t *seed) {
    static const char *const operands[] = {"a", "a", "a", "b", "a.T", "b[:0]", "b > 0", "1", "0.5", "True"};
    static const char *const others[] = {"0",   "None",    "(0, 1)", "()",   "[2]",
                                         "...", "float16", "uint8",  "bool", "'fro'"};
    kn_text text = {0};
    kn_print(arena, &text, "np.%s(", builtin->names[0]);
    for (int i = 0; i < KN_MAX_PARAMETERS && builtin->parameters[i]; i++) {
        if (i >= builtin->required && test_random(seed) % 3) continue;
        bool other = test_random(seed) % 8 < (i ? 4 : 1);
        kn_print(arena, &text, "%s=%s,", builtin->parameters[i],
                 other ? others[test_random(seed) % KN_COUNT(others)]
                       : operands[test_random(seed) % KN_COUNT(operands)]);
    }
    kn_print(arena, &text, ")");
    return text.items;
}

static const kn_builtin *const families[] = {
    kn_elementwise_builtins,   kn_conversion_builtins, kn_reduction_builtins, kn_statistics_builtins,
    kn_product_builtins,       kn_view_builtins,       kn_range_builtins,     kn_sequence_builtins,
    kn_outer_product_builtins, kn_diagonal_builtins,   kn_edge_builtins,      kn_difference_builtins,
    kn_window_builtins,        kn_scan_builtins,       kn_creation_builtins,  kn_repeat_builtins,
    kn_average_builtins,       kn_choice_builtins,     kn_format_builtins,    kn_softmax_builtins};

/* Whatever the arguments, a function is refused or passes the verifier, whose errors have no place. */
START_TEST(random_arguments_keep_the_contract) {
    static const char *const arrays[] = {
        "float16[2,2]", "bfloat16[2]", "float32[2,1]", "float64[] 2", "uint8[2,2]",
        "uint64[2]",    "int16[0,2]",  "bool[2]",      "2",           "1.5"};
    uint64_t seed = 1;
    int accepted = 0;
    for (const kn_builtin *builtin = families[_i]; builtin->lower; builtin++) {
        for (int round = 0; round < 200; round++) {
            kn_arena arena = {0};
            const char *inputs[TEST_MAX_INPUTS] = {0};
            for (int i = 0; i < 2; i++) inputs[i] = arrays[test_random(&seed) % KN_COUNT(arrays)];
            accepted += outcome(&arena, random_call(&arena, builtin, &seed), inputs)[0] != '\0';
            kn_arena_free(&arena);
        }
    }
    ck_assert_int_gt(accepted, 10);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("builtins");
    TCase *tests = tcase_create("builtins");
    tcase_add_loop_test(tests, elementwise_function, 0, KN_COUNT(elementwise));
    tcase_add_loop_test(tests, reduction, 0, KN_COUNT(reductions));
    tcase_add_loop_test(tests, view, 0, KN_COUNT(views));
    tcase_add_test(tests, host_folding_agrees_with_arrays);
    tcase_add_loop_test(tests, random_arguments_keep_the_contract, 0, KN_COUNT(families));
    suite_add_tcase(suite, tests);
    return suite;
}
