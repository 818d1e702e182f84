/* Draws other operands of a call's signature. The general plan's kernels take any extents and strides, but
 * which of them it uses still depends on which extents are 0 or 1, which sparse operands share a pattern, and
 * whose rows are cut. The draws are the same on every machine. All of these raise when memory runs out. */
#pragma once

#include "api/hints.h"

enum { KN_MOST_EXTENTS = 16 };

typedef struct kn_sampler {
    kn_operands model;
    int64_t extents[KN_MOST_EXTENTS]; /* the distinct ones of its inputs */
    int extent_count;
    uint64_t draws;
    unsigned oddity; /* in sixteenths: how often a choice in this sample departs from the ordinary */
} kn_sampler;

kn_sampler kn_sampler_for(const kn_operands *model);
bool kn_sample_is_odd(kn_sampler *sampler);

/* Starts a sample. These have no outputs, and the program may refuse them. */
kn_operands kn_sample_inputs(kn_sampler *sampler, kn_arena *arena);
const size_t *kn_sample_leaders(kn_sampler *sampler, kn_arena *arena, const kn_operands *operands);
/* The outputs that the model gives, in the shapes that a call has found; or NULL if it gives none. */
const kerna_array *kn_sample_outputs(const kn_sampler *sampler, kn_arena *arena, const kerna_call *call);
/* Other facts for a call's patterns. */
const kn_pattern_facts *kn_sample_facts(kn_sampler *sampler, kn_arena *arena,
                                        const kn_sparse_lowering *sparse);
