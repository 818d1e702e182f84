/* Calls with sparse operands. Their plans follow from the patterns, so each run looks at those afresh. */
#pragma once

#include "api/call.h"
#include "pattern/pattern.h"

/* A pattern that a run has made or checked */
typedef struct kn_ready_pattern {
    kn_pattern pattern;
    kn_pattern given;       /* an input's or a selection's own, of which `pattern` may be a canonical copy */
    kn_canonical canonical; /* zeroed unless it is */
    const void *picked_values; /* those of a selection, in the order of `given` */
} kn_ready_pattern;

typedef struct kn_sparse_run {
    kerna_program *program;
    kn_operands operands; /* as the caller gave them */
    kerna_array *outputs; /* if they are to be computed */
    bool estimates;       /* see kn_estimate_sparse */
    kerna_array *kept;    /* see kn_prepare_sparse */
    kn_workshop shop;
    kn_hash key; /* of the survey */
    kn_sparse_lowering sparse;
    kn_pattern_facts *facts;
    kerna_call *survey, *call;
    kn_ready_pattern *patterns;
    const void **tables;
    void **data;  /* for the inputs and then the outputs */
    bool *is_new; /* for each output: this run has allocated it */
} kn_sparse_run;

static inline bool kn_has_sparse_input(const kn_operands *operands) {
    for (size_t i = 0; i < operands->input_count; i++) {
        if (operands->inputs[i].pattern) return true;
    }
    return false;
}

/* sparse.c. The counts of the operands are checked already. */

/* If `kept` is not NULL, it gets each sparse result whose index arrays are known, with no values. */
kerna_status kn_prepare_sparse(kerna_program *program, const kn_operands *operands, kerna_array *kept,
                               kerna_call **call);
/* The same for a bundle, so it chooses no runner. `leaders`, if not NULL, takes the place of those that the
 * index arrays would show. */
kerna_status kn_estimate_sparse(kerna_program *program, const kn_operands *operands, const size_t *leaders,
                                kerna_call **call);
kerna_status kn_run_sparse(kerna_program *program, const kerna_array *inputs, kerna_array *outputs);
/* kerna_call_run */
kerna_status kn_run_sparse_call(const kerna_call *call, const void *const *inputs, void *const *outputs);
kn_pattern_owner kn_owner_of(const kn_sparse_run *run, size_t pattern);

/* sparse_outputs.c. These raise. */

/* Checks a given output against its result, and returns where the kernels are to put the values. */
void *kn_accept_output(kn_sparse_run *run, size_t index);
void *kn_allocate_output(kn_sparse_run *run, size_t index);
void kn_keep_pattern(kn_sparse_run *run, size_t index);
/* Once the kernels have run, writes what they have not. */
void kn_finish_output(kn_sparse_run *run, size_t index);
