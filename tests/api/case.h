/* A program under test: its text, and the naive evaluator's value for each of its steps. */
#pragma once

#include "tests/api/operand.h"

enum { MOST_NODES = 48, MOST_OUTPUTS = 6 };

/* A step's position. A step that cannot be checked gives NO_NODE, and so does any step that reads that. */
typedef int node;
#define NO_NODE (-1)

typedef struct {
    uint64_t seed;
    layout_kind layouts;
    tensor values[MOST_NODES]; /* the text calls them v0, v1, ... */
    node outputs[MOST_OUTPUTS];
    int count, output_count;
    char text[8192];
} test_case;

void case_free(test_case *self);
int64_t case_random(test_case *self, int64_t low, int64_t high);

/* Filled with small multiples of a quarter. */
node case_input(test_case *self, kerna_dtype dtype, const shape *extents);
/* `b` is first cast to the dtype of `a`. An operation of one operand takes it twice. */
node case_map(test_case *self, operation op, node a, node b);
node case_cast(test_case *self, node a, kerna_dtype dtype);
/* ARGMIN and ARGMAX take every axis, or else the first of these. */
node case_reduce(test_case *self, reduction kind, node a, uint32_t axes, bool keepdims);
node case_transpose(test_case *self, node a, const int *order);
node case_step(test_case *self, node a, int axis, int step);
node case_expand(test_case *self, node a, int axis);
void case_output(test_case *self, node a);

/* Lays the operands out against guard pages, and runs in every mode and at several thread counts.
 * Each run must match the naive values, and the runs of one mode must give the same bits. */
void check_case(test_case *self);
