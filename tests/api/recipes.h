/* The kinds of program that the planner treats differently. */
#pragma once

#include "tests/api/case.h"

/* Adds steps that start from the input `x`, and at least one output unless no step could be checked. */
typedef void recipe(test_case *self, node x);

extern recipe *const recipes[];
extern const int recipe_count;

kerna_dtype random_dtype(test_case *self);
