/* Bounds on the values of integer tensors, by interval arithmetic. They hold for every call that a plan
 * serves, whatever its arrays and weak inputs hold. In x[i % 4], the remainder lies in [0, 3] though nothing
 * is known of i. */
#pragma once

#include "ir/number.h"
#include "ir/tensor.h"

/* Both ends belong to it. */
typedef struct kn_value_range {
    kn_integer lowest, highest;
} kn_value_range;

/* For a tensor of integers or bools. `ranges` has, by id, those of its arguments that are integers or bools.
 */
kn_value_range kn_find_value_range(const kn_lowered *lowered, const kn_value_range *ranges,
                                   const kn_tensor *tensor);
