/* The arrays that a caller describes: their checks, their key, and how they share memory. */
#pragma once

#include "plan/plan.h"

/* With more outputs than this, a run sorts its operands to find overlaps, and does not compare each pair. */
enum { KN_FEW_OPERANDS = 16 };

typedef struct kn_operands {
    const struct kn_graph *graph; /* for their names */
    const kerna_array *inputs;
    const kerna_array *outputs; /* may be NULL; one with no dtype is Kerna's to lay out */
    size_t input_count, output_count;
} kn_operands;

/* The bytes that an array may touch, relative to its data. Both are 0 if it is empty or weak. */
typedef struct kn_span {
    int64_t low, high;
} kn_span;

/* Hashes all that a plan depends on but the aliases. It checks only what it must, to read the operands. */
kerna_status kn_operands_key(const kn_operands *operands, kn_hash *key);
/* Checks the rest. Returns the inputs and then the outputs, with strides of their own, in the arena. */
kerna_array *kn_operands_copy(kn_arena *arena, const kn_operands *operands);
/* "input" or "output", and the name, for an index that counts the inputs and then the outputs. */
const char *kn_operand_role(const kn_operands *operands, size_t index);
const char *kn_operand_name(const kn_operands *operands, size_t index);
/* The array has passed kn_operands_copy. */
kn_span kn_span_of(const kerna_array *array);
