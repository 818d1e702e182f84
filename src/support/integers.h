/* Rounding, for numbers that are not negative. */
#pragma once

#include <stdint.h>

static inline int64_t kn_ceiling_divide(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

static inline int64_t kn_round_up(int64_t value, int64_t multiple) {
    return kn_ceiling_divide(value, multiple) * multiple;
}

/* The greatest power of two that is not above the value, and 1 for a value below that. */
static inline int64_t kn_power_of_two_below(int64_t value) {
    return value < 1 ? 1 : INT64_C(1) << (63 - __builtin_clzll((uint64_t)value));
}
