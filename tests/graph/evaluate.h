/* Evaluates a lowered program one element at a time, and checks it against the contract of tensor.h. */
#pragma once

#include "ir/number.h"
#include "numpy/lower.h"

int64_t test_element_count(const kn_tensor *tensor);

/* Each tensor's elements in C order, by its id. Raises KERNA_ERROR_COMPILE for a breach of the contract. */
kn_number **test_evaluate(const kn_lowering *request, const kn_lowered *lowered, const uint64_t *slots);
