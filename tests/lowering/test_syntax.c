#include "run.h"
#include "syntax/node.h"

#include <stdlib.h>

#define SYNTAX KERNA_ERROR_SYNTAX
#define REFUSED KERNA_ERROR_UNSUPPORTED

static const test_case programs[] = {
    {"1 + 2 * 3 ** 2, -2 ** 2, 2 ** -1, 2 ** 3 ** 2",
     {0},
     "int64[] 19; int64[] -4; float64[] 0.5; int64[] 512"},
    {"10 - 3 - 2, 1 << 2 + 1, 1 | 6 ^ 3 & 5, 1 | 2 == 3", {0}, "int64[] 5; int64[] 8; int64[] 7; bool[] 1"},
    {"2 ** -1 * 4, -7 // 2, ~-3, (1 < 2) == True", {0}, "float64[] 2; int64[] -4; int64[] 2; bool[] 1"},
    {"0x_fF, 0o17, 0B101, 1_000, 00", {0}, "int64[] 255; int64[] 15; int64[] 5; int64[] 1000; int64[] 0"},
    {"1., .5, 1_0.2_5E-1, 1.e2", {0}, "float64[] 1; float64[] 0.5; float64[] 1.025; float64[] 100"},
    {"pi, -np.inf, nan, numpy.e",
     {0},
     "float64[] 3.1415926535898; float64[] -inf; float64[] nan; float64[] 2.718281828459"},
    {"pi = 3; pi, e", {"1"}, "int64[] 3; int64[] 1"},
    {"\xEF\xBB\xBF  y = x + 1 # more\r\n\r\n\ty = (y *\r\n 2);\r  y \\\r\n - 1\r\n",
     {"int8[2]"},
     "int8[2] 1 3"},
    {"x\xC2\xA0+ 1", {"int8[2]"}, "int8[2] 1 2"},
    {"import numpy as np\nreturn np.abs(x).astype(np.float32).sum(0,)", {"int8[2] -1 2"}, "float32[] 3"},
    {"x.astype('f4'), x.astype(\"uint8\"), x.astype(float)",
     {"int8[1]"},
     "float32[1] 0; uint8[1] 0; float64[1] 0"},
    {"np.max(x, 0), x.max(0), max(x, axis=0)", {"int8[2]"}, "int8[] 1; int8[] 1; int8[] 1"},
    {"(x - mean) / std + mean(x)", {"int8[2] 3 5", "1", "2"}, "float64[2] 5 6"},
    {"a, b = x, 2 * x; a, b = b, a; a - b", {"int8[2]"}, "int8[2] 0 1"},
    {"n, m = x.shape; p = q = n * 10; p + q + m", {"int8[2,3]"}, "int64[] 43"},
    {"y = x; y += 1; y **= 2; y //= 2; y, x", {"int8[3]"}, "int8[3] 0 2 4; int8[3] 0 1 2"},
    {"x += y", {"float32[2]", "float64[2]"}, "float32[2] 0 2"},
    {"t = 0; t += x; t", {"float32[2]"}, "float32[2] 0 1"},
    {"x /= 2", {"int8[2]"}, "cannot turn an array of int8", KERNA_ERROR_TYPE},
    {"x += y", {"int8[1]", "int8[2]"}, "write x = x + y", KERNA_ERROR_VALUE},
    {"a, b = x.shape; a", {"int8[2]"}, "cannot unpack 1 values into 2 names", KERNA_ERROR_VALUE},
};

static const test_case faults[] = {
    {" # nothing\n", {0}, "the program is empty", SYNTAX},
    {"()", {0}, "no outputs", SYNTAX},
    {"a +", {0}, "line 1, column 4: expected a value, but the program ends", SYNTAX},
    {"y = 1\r\n\xCE\xB1 + \xCE\xB2 c",
     {0},
     "line 2, column 7: expected an operator or the end of the statement, but found 'c'",
     SYNTAX},
    {"2 * (a +\n b", {0}, "line 1, column 5: '(' is never closed", SYNTAX},
    {"sum(a]", {0}, "column 6: expected an operator, ',' or ')', but found ']'", SYNTAX},
    {"a[]", {0}, "the index is empty", SYNTAX},
    {"a\n+ b", {0}, "line 1, column 1: this value is not used", SYNTAX},
    {"a \xE2\x88\x92 b", {0}, "column 3: unexpected character '\xE2\x88\x92' (U+2212)", SYNTAX},
    {"\xFF\xFE", {0}, "not UTF-8", SYNTAX},
    {"2x", {0}, "'2x' is not a number", SYNTAX},
    {"0x", {0}, "'0x' is not a number", SYNTAX},
    {"1__0", {0}, "is not a number", SYNTAX},
    {"012", {0}, "cannot start with 0", SYNTAX},
    {"a.astype('f4)", {0}, "the string is never closed", SYNTAX},
    {"a and b", {0}, "column 3: 'and' is not supported: write (a) & (b)", SYNTAX},
    {"where(a or b, 1, 2)", {0}, "logical_or", SYNTAX},
    {"not a", {0}, "logical_not", SYNTAX},
    {"a if c else b", {0}, "where(", SYNTAX},
    {"0 < a + 1 <= 1", {0}, "column 11: comparisons cannot be chained", SYNTAX},
    {"max(x, 0)", {0}, "maximum(a, b)", SYNTAX},
    {"min(x, y, z)", {0}, "minimum(a, b)", SYNTAX},
    {"a + out", {0}, "column 5: no input may be called 'out'", SYNTAX},
    {"1 + frobnicate(a)", {0}, "column 5: unknown function 'frobnicate'", SYNTAX},
    {"np.tau", {0}, "'tau' is not a known constant", SYNTAX},
    {"a.strides", {0}, "unknown attribute 'strides'", SYNTAX},
    {"a + b = 1", {0}, "only names can be assigned to", SYNTAX},
    {"True = 1", {0}, "cannot assign to True", SYNTAX},
    {"import os\na", {0}, "import numpy as np", SYNTAX},
    {"sum(axis=0, a)", {0}, "follows a keyword argument", SYNTAX},
    {"exp(a, b)", {0}, "exp takes at most 1 argument, not 2", KERNA_ERROR_TYPE},
    {"hypot(a)", {0}, "hypot lacks its argument 'x2'", KERNA_ERROR_TYPE},
    {"sum(a, dim=0)", {0}, "sum takes no argument called 'dim'", KERNA_ERROR_TYPE},
    {"sum(a, 0, axis=0)", {0}, "given 'axis' twice", KERNA_ERROR_TYPE},
    {"340282366920938463463374607431768211456", {0}, "128 bits", KERNA_ERROR_OVERFLOW},
    {"add(a, b, out=c)", {0}, "the out argument of add", REFUSED},
    {"sum(a, 0, None, c)", {0}, "the out argument of sum", REFUSED},
    {"x[0] = y = 1; x", {0}, "two statements", SYNTAX},
    {"divide.at(x, 0, 1); x", {0}, "divide.at", REFUSED},
    {"a * 2j", {0}, "complex", REFUSED},
    {"a.angle", {0}, "complex", REFUSED},
    {"a.astype(np.complex64)", {0}, "complex", REFUSED},
    {"a.argsort()", {0}, "argsort is not supported", REFUSED},
    {"np.sort(a)", {0}, "sort is not supported", REFUSED},
    {"argsort(a)", {0}, "argsort is not supported", REFUSED},
};

/* A program, and then its inputs and outputs. */
static const char *const signatures[][2] = {
    {"b * a + b", "b a -> out0"},    {"y = x + 1; x = z; y, x, y + 1, (z)", "x z -> (y x out2 z)"},
    {"x = x + 1", "x -> x"},         {"out = a; out,", "a -> (out)"},
    {"(a, b)", "a b -> (a b)"},      {"lo, hi = min(a), max(a)", "a -> (lo hi)"},
    {"x.T, pi", "x -> (out0 out1)"}, {"\xE5\x80\xA4 * \xC2\xB5", "\xE5\x80\xA4 \xCE\xBC -> out0"},
};

START_TEST(program_gives_its_result) {
    test_check(&programs[_i]);
}

START_TEST(fault_is_named) {
    test_check(&faults[_i]);
}

START_TEST(inputs_and_outputs_are_named) {
    test_call call;
    ck_assert_int_eq(test_start(&call, signatures[_i][0], TEST_INPUTS(0)), KERNA_OK);
    const kn_graph *graph = call.graph;
    kn_text text = {0};
    const char *name;
    for (ptrdiff_t i = 0; (name = kn_graph_input_name(graph, i)); i++) {
        ck_assert_int_eq(kn_graph_input_index(graph, name), i);
        kn_print(&call.arena, &text, "%s ", name);
    }
    kn_print(&call.arena, &text, kn_graph_returns_tuple(graph) ? "-> (" : "-> ");
    for (ptrdiff_t i = 0; (name = kn_graph_output_name(graph, i)); i++) {
        ck_assert_int_eq(kn_graph_output_index(graph, name), i);
        kn_print(&call.arena, &text, "%s%s", i ? " " : "", name);
    }
    if (kn_graph_returns_tuple(graph)) kn_print(&call.arena, &text, ")");
    ck_assert_str_eq(text.items, signatures[_i][1]);
    test_end(&call);
}

START_TEST(names_are_found_as_spelled) {
    test_call call;
    ck_assert_int_eq(test_start(&call, "a + 1, out0, \xC2\xB5, out0", TEST_INPUTS(0)), KERNA_OK);
    ck_assert_int_eq(kn_graph_input_index(call.graph, "\xC2\xB5"), 2);
    ck_assert_int_eq(kn_graph_output_index(call.graph, "out0"), 1);
    ck_assert_int_eq(kn_graph_input_index(call.graph, "A"), -1);
    ck_assert_int_eq(kn_graph_input_index(call.graph, ""), -1);
    ck_assert_int_eq(kn_graph_output_index(call.graph, NULL), -1);
    test_end(&call);
}

static const char *const long_integers[] = {"18446744073709551615", "18446744073709551616",
                                            "100000000000000000000001",
                                            "170141183460469231731687303715884105727"};

/* The text of a section is what a manifest records for it. */
START_TEST(printed_text_keeps_a_long_integer) {
    kn_graph *graph, *reread;
    ck_assert_int_eq(kn_parse(long_integers[_i], strlen(long_integers[_i]), &graph), KERNA_OK);
    kn_graph_print(graph);
    const char *text = kn_graph_text(graph);
    ck_assert_int_eq(kn_parse(text, strlen(text), &reread), KERNA_OK);
    kn_integer written = kn_expr_number(graph->outputs.items[0].node).integer;
    ck_assert_msg(kn_expr_number(reread->outputs.items[0].node).integer == written, "%s is printed as %s",
                  long_integers[_i], text);
    kn_graph_free(reread);
    kn_graph_free(graph);
}

/* Each prefix is in a block of its own size, where a sanitizer sees a read past the end. */
START_TEST(cut_text_is_parsed_or_refused) {
    const char *text = programs[_i].program;
    for (size_t length = 1; length <= strlen(text); length++) {
        char *prefix = malloc(length);
        ck_assert_ptr_nonnull(prefix);
        for (size_t i = 0; i < length; i++) prefix[i] = text[i];
        kn_graph *graph;
        kerna_status status = kn_parse(prefix, length, &graph);
        free(prefix);
        ck_assert(status == KERNA_OK ? kn_graph_output_count(graph) > 0
                                     : !graph && strncmp(kerna_last_error(), "line ", 5) == 0);
        kn_graph_free(graph);
    }
}

Suite *test_suite(void) {
    Suite *suite = suite_create("syntax");
    TCase *tests = tcase_create("syntax");
    tcase_add_loop_test(tests, program_gives_its_result, 0, KN_COUNT(programs));
    tcase_add_loop_test(tests, fault_is_named, 0, KN_COUNT(faults));
    tcase_add_loop_test(tests, inputs_and_outputs_are_named, 0, KN_COUNT(signatures));
    tcase_add_test(tests, names_are_found_as_spelled);
    tcase_add_loop_test(tests, printed_text_keeps_a_long_integer, 0, KN_COUNT(long_integers));
    tcase_add_loop_test(tests, cut_text_is_parsed_or_refused, 0, KN_COUNT(programs));
    suite_add_tcase(suite, tests);
    return suite;
}
