/* Evaluates a lowered program one element at a time. */
#pragma once

#include "ir/number.h"
#include "numpy/lower.h"

/* Each tensor's elements in C order, by its id. The program has no sparse operands. */
kn_number **test_evaluate(const kn_lowering *request, const kn_lowered *lowered, const uint64_t *slots);
