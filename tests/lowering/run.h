/* Parses, lowers and evaluates programs whose operands and results are written as text. */
#pragma once

#include "ir/layout.h"
#include "numpy/lower.h"
#include "numpy/scalars.h"
#include "support/suite.h"
#include "syntax/graph.h"

enum { TEST_MAX_INPUTS = 4 };

/* An input is a weak number such as "2", "2.5" or "True", or an array such as "int8[2,3]". An array holds the
 * values that follow, as in "int8[2] 5 -1", or else 0, 1, 2, ... */
typedef struct test_case {
    const char *program;
    const char *inputs[TEST_MAX_INPUTS];
    const char *expected; /* arrays in that form with "; " between them, or a part of the error's message */
    kerna_status status;
} test_case;

void test_check(const test_case *row);

typedef struct test_call {
    kn_arena arena;
    kn_graph *graph;
    kerna_array inputs[TEST_MAX_INPUTS];
    kn_lowering request;
    kn_lowered lowered;
} test_call;

/* Parses the program, and readies a request that a test may change before it lowers. */
kerna_status test_start(test_call *call, const char *program, const char *const *inputs);
kerna_array test_array(test_call *call, const char *text);
kerna_status test_lower(test_call *call);
/* The outputs in the form of test_case.expected. */
const char *test_outputs(test_call *call, const uint64_t *slots);
void test_end(test_call *call);

#define TEST_INPUTS(...) ((const char *[TEST_MAX_INPUTS]){__VA_ARGS__})
